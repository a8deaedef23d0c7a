from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.integrations import deployments
from console.integrations.models import SAMPLE_CODE
from console.integrations.sample import outbox, suppliers
from console.pages.shared.access import requires
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.operations.integrations import sample as integration_sample


class SupplierForm(Form):
    name = forms.CharField(label="Supplier's name", max_length=200)


@requires(Ability.ADMINISTER)
@require_POST
def add(request: Request) -> HttpResponse:
    integration_sample.install(by=request.user)
    return done(request, "Added the sample. It is active, so you can Submit Now.", reverse("sample"))


@requires(Ability.ADMINISTER)
def sample(request: Request) -> HttpResponse:
    deployment = deployments.find(SAMPLE_CODE)
    form = SupplierForm(posted(request))
    if form.is_valid():
        suppliers.add(form.cleaned_data["name"], by=request.user)
        return done(request, f"Added {form.cleaned_data['name']}. The next run will send it.", reverse("sample"))
    context = {"suppliers": suppliers.newest(), "files": outbox.newest(), "folder": outbox.folder()}
    return render(request, "integrations/sample.html", {"form": form, "deployment": deployment, **context})


@requires(Ability.ADMINISTER)
def file(request: Request, name: str) -> HttpResponse:
    return render(request, "integrations/sample_file.html", {"name": name, "text": outbox.text_of(name)})
