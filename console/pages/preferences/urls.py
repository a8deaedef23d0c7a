from django.urls import path

from console.pages.preferences import second_factor, sign_ins, views
from console.pages.users import tokens

urlpatterns = [
    path("preferences/", views.preferences, name="preferences"),
    path("preferences/password/", views.change_password, name="password-change"),
    path("preferences/second-factor/", second_factor.set_up, name="factor-set-up"),
    path("preferences/second-factor/recovery-codes/", second_factor.renew_codes, name="factor-renew-codes"),
    path("preferences/second-factor/turn-off/", second_factor.turn_off, name="factor-turn-off"),
    path("preferences/sign-ins/end-others/", sign_ins.end_others, name="sign-ins-end"),
    path("preferences/sign-ins/<int:sign_in_id>/end/", sign_ins.end, name="sign-in-end"),
    path("preferences/tokens/new/", tokens.issue_own, name="token-issue"),
    path("preferences/tokens/<int:token_id>/revoke/", tokens.revoke_own, name="token-revoke"),
]
