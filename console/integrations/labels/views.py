from functools import partial

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.access import requires
from console.accounts.roles import Ability
from console.edit_forms import edit_form
from console.integrations import deployments
from console.integrations.labels import labelling
from console.integrations.labels.forms import LabelsForm
from console.pages import Request, done
from console.validation import parse


@requires(Ability.BUILD)
def edit(request: Request, code: str) -> HttpResponse:
    integration = deployments.integration(code)
    names = labelling.names_of(integration)
    form = edit_form(request, partial(LabelsForm, initial={"chosen": names}), labelling.snapshot(integration, names))
    if form.is_valid():
        with form.showing_refusals():
            labelling.put(integration, parse(labelling.Labels, form.request()), by=request.user, seen=form.seen)
            return done(request, f"Saved the labels of {integration.name}.")
    return render(request, "labels/edit.html", {"form": form, "integration": integration})
