from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.errors import Forbidden
from console.forms import Form
from console.integrations import deployments
from console.integrations.pages import render_needing_access
from console.pages import Request, done, posted
from console.paging import page_of
from console.validation import parse
from console.wording import counted
from runs.memory import resetting


@requires(Ability.VIEW)
def taken(request: Request, code: str) -> HttpResponse:
    deployment = deployments.requested(request, code)
    steps, page = resetting.by_step(deployment), None
    if any(step.kind == "files" and step.number for step in steps):
        with suppress(Forbidden):
            files = resetting.files(deployment, request.GET.get("q", "").strip(), by=request.user)
            page = page_of(files, "step", "key", cursor=request.GET.get("cursor"))
    return render(request, "runs/memory.html", {"deployment": deployment, "steps": steps, "page": page})


@requires(Ability.INTERVENE)
def reset(request: Request, code: str) -> HttpResponse:
    scope = parse(resetting.Reset, {name: request.GET.get(name) for name in ("step", "file")})
    deployment, form = deployments.requested(request, code), Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            forgotten = resetting.reset(deployment, scope, by=request.user)
            return done(request, f"Forgot {counted(forgotten, 'item')}.")
    return render_needing_access(request, "runs/reset_memory.html", deployment, {"form": form, "scope": scope})
