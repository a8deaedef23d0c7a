"""The dialog that labels an integration, and the filter by label that lists share."""

import re
from functools import partial
from typing import Any

from django import forms, template
from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.validation import parse
from console.integrations import deployments
from console.integrations.labels import labelling
from console.integrations.labels.models import key_of
from console.pages.shared.access import requires
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done

register = template.Library()


class LabelsForm(Form):
    chosen = forms.MultipleChoiceField(label="In use", required=False, widget=forms.CheckboxSelectMultiple)
    labels = forms.CharField(label="New labels", required=False, help_text="Separate them with commas: Payroll, Europe")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(label.name, label.name) for label in labelling.in_use()]
        self.offer("chosen", choices)
        if not choices:
            del self.fields["chosen"]

    def request(self) -> dict[str, list[str]]:
        typed = [name for name in re.split("[,;]", self.cleaned_data["labels"]) if name.strip()]
        return {"labels": [*self.cleaned_data.get("chosen", []), *typed]}


class LabelFilter(forms.CharField):
    """A choice among the labels in use, which is shown only if there is one."""

    def __init__(self, asked: str | None) -> None:
        names = {label.key: label.name for label in labelling.in_use()}
        values = names | ({key_of(asked): asked} if asked else {})
        choices = [("", "Any label"), *((value, names.get(key, value)) for key, value in values.items())]
        widget = forms.Select({"aria-label": "Label"}, choices) if values else forms.HiddenInput()
        super().__init__(required=False, widget=widget)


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


@register.simple_tag
def label_filter(asked: str) -> str:
    """The choice of label that stands beside a search box."""
    return LabelFilter(asked).widget.render("label", asked)  # type: ignore[no-any-return]
