"""Ending one's own sign-ins."""

from django.http import HttpResponse

from console.accounts import sign_ins
from console.accounts.roles import Ability
from console.common.wording import counted
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm
from console.pages.shared.responses import Request, done

ADVICE = "If someone else may have your password, change it too."


@requires(Ability.OWN_ACCOUNT)
def end(request: Request, sign_in_id: int) -> HttpResponse:
    sign_in = sign_ins.numbered(request.user, sign_in_id)

    def act() -> HttpResponse:
        sign_ins.end(sign_in, by=request.user)
        return done(request, "Ended that sign-in.")

    return confirm(
        request, act, "End this sign-in?", f"{sign_in} is signed out at once. {ADVICE}", button="End sign-in"
    )


@requires(Ability.OWN_ACCOUNT)
def end_others(request: Request) -> HttpResponse:
    def act() -> HttpResponse:
        return done(request, f"Ended {counted(sign_ins.end_others(request.user), 'other sign-in')}.")

    text = f"Every browser but this one is signed out at once. {ADVICE}"
    return confirm(request, act, "End your other sign-ins?", text, button="End the others")
