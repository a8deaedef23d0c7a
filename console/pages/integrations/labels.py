from functools import partial

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.validation import parse
from console.integrations import deployments
from console.integrations.labels import labelling
from console.pages.integrations.label_forms import LabelsForm
from console.pages.shared.access import requires
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done


@requires(Ability.BUILD)
def edit(request: Request, code: str) -> HttpResponse:
    integration = deployments.integration(code)
    names = labelling.names_of(integration)
    form = edit_form(request, partial(LabelsForm, initial={"chosen": names}), labelling.snapshot(integration, names))
    if form.is_valid():
        with form.showing_refusals():
            labelling.put(integration, parse(labelling.Labels, form.request()), by=request.user, seen=form.seen)
            return done(request, f"Saved the labels of {integration.name}.")
    return render(request, "integrations/labels.html", {"form": form, "integration": integration})
