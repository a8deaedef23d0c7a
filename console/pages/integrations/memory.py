from contextlib import suppress

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.errors import Forbidden
from console.common.validation import parse
from console.common.wording import counted
from console.db.paging import page_of
from console.pages.integrations.run_access import render_needing_access
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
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
    deployment, form = requested.deployment(request, code), Form(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            forgotten = memory_reset.reset(deployment, scope, by=request.user)
            return done(request, f"Forgot {counted(forgotten, 'item')}.")
    return render_needing_access(request, "integrations/reset_memory.html", deployment, {"form": form, "scope": scope})
