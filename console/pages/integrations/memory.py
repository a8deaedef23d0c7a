"""The page of what an integration has already taken, and the dialog that resets it."""

from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.html import format_html

from console.accounts.roles import Ability
from console.common.errors import Forbidden
from console.common.validation import parse
from console.common.wording import counted
from console.db.paging import page_of
from console.integrations import access
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm
from console.pages.shared.responses import Request, done
from runs.operations import memory_reset


@requires(Ability.VIEW)
def taken(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    steps, page = memory_reset.by_step(deployment), None
    if any(step.kind == "files" and step.number for step in steps):
        with suppress(Forbidden):
            files = memory_reset.files(deployment, request.GET.get("q", "").strip(), by=request.user)
            page = page_of(files, "step", "key", cursor=request.GET.get("cursor"))
    return render(request, "integrations/memory.html", {"deployment": deployment, "steps": steps, "page": page})


@requires(Ability.INTERVENE)
def reset(request: Request, code: str) -> HttpResponse:
    scope = parse(memory_reset.Reset, {name: request.GET.get(name) for name in ("step", "file")})
    deployment = requested.deployment(request, code)

    def act() -> HttpResponse:
        forgotten = memory_reset.reset(deployment, scope, by=request.user)
        return done(request, f"Forgot {counted(forgotten, 'item')}.")

    if scope.file:
        title, what, button = f"Take “{scope.file}” again?", "this file", "Take again"
    else:
        names = {taken.step: taken.step_name for taken in memory_reset.by_step(deployment)}
        taker = f"“{names.get(scope.step, scope.step)}”" if scope.step else "this integration"
        title, what, button = f"Reset what {taker} has taken?", "all that it finds", "Reset"
    text = "The next run treats {} as new, and <strong>sends it again</strong>. This can't be undone."
    barred = access.why_barred(request.user, deployment)
    return confirm(request, act, title, format_html(text, what), button=button, deployment=deployment, barred=barred)
