from django.urls import path

from console.accounts import preferences, signin, views

urlpatterns = [
    path("setup/<key>/", signin.set_up, name="setup"),
    path("sign-in/", signin.sign_in, name="sign-in"),
    path("sign-out/", signin.sign_out, name="sign-out"),
    path("preferences/", preferences.preferences, name="preferences"),
    path("preferences/password/", preferences.change_password, name="password-change"),
    path("preferences/tokens/new/", preferences.issue_token, name="token-issue"),
    path("preferences/tokens/<int:token_id>/revoke/", preferences.revoke_token, name="token-revoke"),
    path("users/", views.index, name="users"),
    path("users/new/", views.add, name="user-add"),
    path("users/<username>/edit/", views.edit, name="user-edit"),
    path("users/<username>/lock/", views.lock, name="user-lock"),
    path("users/<username>/unlock/", views.unlock, name="user-unlock"),
    path("users/<username>/delete/", views.delete, name="user-delete"),
]
