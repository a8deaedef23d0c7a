from django.urls import path

from console.pages.users import second_factors, tokens, views

urlpatterns = [
    path("users/", views.index, name="users"),
    path("users/new/", views.add, name="user-add"),
    path("users/invite/", views.invite, name="user-invite"),
    path("users/new-service-account/", views.add_service_account, name="service-account-add"),
    path("users/second-factor/", second_factors.require, name="factor-roles"),
    path("users/<username>/reset-second-factor/", second_factors.reset, name="user-factor-reset"),
    path("users/<username>/link/", views.issue_link, name="user-link"),
    path("users/<username>/unlock/", views.unlock, name="user-unlock"),
    path("users/<username>/tokens/new/", tokens.issue, name="user-token-issue"),
    path("users/<username>/tokens/<int:token_id>/revoke/", tokens.revoke, name="user-token-revoke"),
    path("roles/", views.roles, name="roles"),
    path("users/<username>/reach/", views.show, name="user"),
    path("users/<username>/edit/", views.edit, name="user-edit"),
    path("users/<username>/lock/", views.lock, name="user-lock"),
    path("users/<username>/hand-over/", views.hand_over, name="user-hand-over"),
    path("users/<username>/delete/", views.delete, name="user-delete"),
]
