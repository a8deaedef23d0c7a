"""The gallery of templates, and each one's form."""

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.pages.gallery.forms import TemplateForm
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, done, posted
from runs.operations.integrations import gallery
from schedules.gallery import templates


@requires(Ability.BUILD)
def index(request: Request) -> HttpResponse:
    return render(request, "gallery/gallery.html", {"templates": templates.TEMPLATES})


@requires(Ability.BUILD)
def use(request: Request, slug: str) -> HttpResponse:
    """Choosing a database or a table gets the page again, with that choice in the query."""
    template = templates.named(slug)
    form = TemplateForm(template, request.user, posted(request), chosen=request.POST or request.GET)
    if form.is_valid():
        with form.showing_refusals():
            deployment = gallery.use(form.filled(), by=request.user)
            then = "start its schedule" if template.when else "add a schedule or Submit Now"
            message = f"Created “{deployment.integration.name}” as a draft. Activate it, then {then}."
            return done(request, message, deployment.url("integration"))
    return render(request, "gallery/use.html", {"form": form, "template": template})
