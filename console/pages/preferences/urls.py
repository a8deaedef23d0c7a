from django.urls import path

from console.pages.preferences import views
from console.pages.users import tokens

urlpatterns = [
    path("preferences/", views.preferences, name="preferences"),
    path("preferences/password/", views.change_password, name="password-change"),
    path("preferences/tokens/new/", tokens.issue_own, name="token-issue"),
    path("preferences/tokens/<int:token_id>/revoke/", tokens.revoke_own, name="token-revoke"),
]
