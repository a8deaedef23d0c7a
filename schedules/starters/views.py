"""The gallery of templates, and each one's form."""

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.pages import Request, done, posted
from schedules.starters import gallery, using
from schedules.starters.forms import StarterForm


@requires(Ability.BUILD)
def index(request: Request) -> HttpResponse:
    return render(request, "starters/gallery.html")


@requires(Ability.BUILD)
def use(request: Request, slug: str) -> HttpResponse:
    """Choosing a database or a table gets the page again, with that choice in the query."""
    starter = gallery.named(slug)
    form = StarterForm(starter, request.user, posted(request), chosen=request.POST or request.GET)
    if form.is_valid():
        with form.showing_refusals():
            deployment = using.use(form.filled(), by=request.user)
            then = "start its schedule" if starter.when else "add a schedule or Submit Now"
            message = f"Created “{deployment.integration.name}” as a draft. Activate it, then {then}."
            return done(request, message, deployment.url("integration"))
    return render(request, "starters/use.html", {"form": form, "starter": gallery.card(starter)})
