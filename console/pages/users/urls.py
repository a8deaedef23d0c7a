from django.urls import path

from console.pages.users import handover_views, preferences, signin, token_dialogs, views

urlpatterns = [
    path("setup/<key>/", signin.set_up, name="setup"),
    path("welcome/", signin.welcome, name="welcome"),
    path("sign-in/", signin.sign_in, name="sign-in"),
    path("sign-out/", signin.sign_out, name="sign-out"),
    path("preferences/", preferences.preferences, name="preferences"),
    path("preferences/password/", preferences.change_password, name="password-change"),
    path("preferences/tokens/new/", token_dialogs.issue_own, name="token-issue"),
    path("preferences/tokens/<int:token_id>/revoke/", token_dialogs.revoke_own, name="token-revoke"),
    path("users/", views.index, name="users"),
    path("users/new/", views.add, name="user-add"),
    path("users/invite/", views.invite, name="user-invite"),
    path("users/new-service-account/", views.add_service_account, name="service-account-add"),
    path("users/<username>/link/", views.issue_link, name="user-link"),
    path("users/<username>/unlock/", views.unlock, name="user-unlock"),
    path("users/<username>/tokens/new/", token_dialogs.issue, name="user-token-issue"),
    path("users/<username>/tokens/<int:token_id>/revoke/", token_dialogs.revoke, name="user-token-revoke"),
    path("roles/", views.roles, name="roles"),
    path("users/<username>/reach/", handover_views.show, name="user"),
    path("users/<username>/edit/", handover_views.edit, name="user-edit"),
    path("users/<username>/lock/", handover_views.lock, name="user-lock"),
    path("users/<username>/hand-over/", handover_views.hand_over, name="user-hand-over"),
    path("users/<username>/delete/", handover_views.delete, name="user-delete"),
    path("integrations/<code>/schedule/run-as/", handover_views.change_run_as, name="schedule-run-as"),
]
