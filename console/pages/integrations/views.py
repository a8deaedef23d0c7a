"""Creating, importing, exporting, activating and deleting integrations."""

from functools import partial

from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize
from django.urls import reverse

from console.accounts.roles import Ability
from console.common import yamlfiles
from console.common.losses import Accepted
from console.common.validation import parse
from console.flows.checks import survey
from console.flows.definition import Flow
from console.integrations import activation, deployments, drafts, importing
from console.integrations.activation import Activation
from console.integrations.designer import undoing
from console.integrations.models import Version
from console.pages.from_file.drop_form import DropForm
from console.pages.integrations import forms
from console.pages.integrations.missing_grants import missing_grants
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm_loss, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, number_in, posted, yaml_download
from console.runtimes import Runtime
from runs.operations import definition_exports
from runs.operations.integrations import files, removal
from runs.waiting import dependencies


@requires(Ability.BUILD)
def create(request: Request) -> HttpResponse:
    form = forms.CreateForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            integration = drafts.add(parse(Flow, form.naming().model_dump()), by=request.user)
            return done(request, f"Created “{integration.name}”.", reverse("design", args=[integration.code]))
    return render(request, "integrations/create.html", {"form": form, "drop": DropForm()})


@requires(Ability.BUILD)
def clone(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    original, form = deployment.integration, forms.CloneForm(deployment, posted(request))
    if form.is_valid():
        with form.showing_refusals():
            copy = importing.clone(original, form.cloning(), by=request.user)
            return done(request, f"Created “{copy.name}”.", reverse("design", args=[copy.code]))
    return render(request, "integrations/clone.html", {"form": form, "original": original})


@requires(Ability.BUILD)
def import_file(request: Request) -> HttpResponse:
    form, runtime = forms.ImportForm(posted(request), request.FILES or None), requested.runtime(request).code
    if form.is_valid():
        with form.showing_refusals():
            integration = files.import_file(form.importing(), runtime, by=request.user, accepted=form.accepted)
            if survey.problems(integration.draft):
                message = f"Imported “{integration.name}”. It has problems to fix before it can be activated."
                return done(request, message, reverse("design", args=[integration.code]))
            return done(request, f"Imported “{integration.name}”.", reverse("integration", args=[integration.code]))
    if form.loss:
        form.keep_file()
    return form_dialog(request, form, "Import an integration", button="Import")


@requires(Ability.VIEW)
def export(request: Request, code: str) -> HttpResponse:
    return yaml_download(definition_exports.of_draft(requested.deployment(request, code), by=request.user))


@requires(Ability.BUILD)
def edit_yaml(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    integration = deployment.integration
    make = partial(forms.YamlForm, initial={"text": yamlfiles.dump(integration.draft)})
    form = edit_form(request, make, drafts.snapshot(integration))
    if form.is_valid():
        with form.showing_refusals():
            document = importing.draft_in(yamlfiles.load(form.cleaned_data["text"].encode()))
            undoing.save(integration, drafts.with_code(document, code), by=request.user, seen=form.seen)
            return done(request, "Saved the draft.", deployment.url("design"))
    return render(request, "integrations/yaml.html", {"form": form, "deployment": deployment})


@requires(Ability.BUILD)
def activate(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    form = forms.ActivateForm(posted(request), initial={"version": request.GET.get("version")})
    if form.is_valid():
        with form.showing_refusals():
            active = activation.activate(deployment, parse(Activation, form.cleaned_data), by=request.user)
            onward = active.url("schedule-edit") if "and_schedule" in request.POST else None
            return done(request, f"Activated {active.version} of “{active.integration.name}”.", onward)
    integration, number = deployment.integration, number_in(str(form["version"].value()))
    again = None if number is None else activation.version_numbered(integration, number)
    uses = forms.settings_used((again or integration).connections, deployment.runtime)
    restarts = forms.watermark_warning(deployment, again.definition if again else integration.draft)
    context = {"form": form, "deployment": deployment, "uses": uses, "restarts": restarts}
    missing = missing_grants(request.user, integration, again, deployment.runtime)
    context |= {"missing": missing, "barred": missing.own}
    return render(request, "integrations/activate.html", context | _outdated_context(again))


@requires(Ability.BUILD)
def deploy(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)
    integration, form = deployment.integration, forms.DeployForm(deployment, request.user, posted(request), request.GET)
    if form.is_valid():
        with form.showing_refusals():
            deployed = activation.deploy(integration, parse(activation.Deploying, form.cleaned_data), by=request.user)
            places = ", ".join(active.runtime.name for active in deployed)
            # This page would go on saying “Not active”, of a runtime that was not chosen.
            is_here = deployment.runtime in [each.runtime for each in deployed]
            onward = None if is_here else deployed[0].url("integration")
            return done(request, f"Deployed {deployed[0].version} of “{integration.name}” to {places}.", onward)
    context = {"form": form, "integration": integration, "address": deployment.url("deploy")}
    return render(request, "integrations/deploy.html", context | _outdated_context(form.chosen))


def _outdated_context(version: Version | None) -> dict[str, object]:
    """So that a dialog says at once that a version would be refused, and offers the way on."""
    problems = activation.problems_of(version) if version else []
    return {"outdated": version, "problems": problems} if problems else {}


@requires(Ability.BUILD)
def deactivate(request: Request, code: str) -> HttpResponse:
    deployment = requested.deployment(request, code)

    def act(accepted: Accepted) -> HttpResponse:
        removal.deactivate(deployment, by=request.user, accepted=accepted)
        return done(request, f"Deactivated “{deployment.integration.name}”.")

    text = (
        "Its schedule stops, and runs that have not begun are aborted. A run that is going will finish.\n\n"
        "The schedule, the parameters and the history are kept for when you activate it again."
    )
    if Runtime.objects.count() > 1:
        text += f" This takes it off {deployment.runtime.name}, and leaves the other runtimes as they are."
    title = f"Deactivate “{deployment.integration.name}”?"
    loss = dependencies.loss(dependencies.waiting_for(deployment))
    return confirm_loss(request, loss, act, title, text, button="Deactivate", deployment=deployment)


@requires(Ability.BUILD)
def delete(request: Request, code: str) -> HttpResponse:
    integration = deployments.integration(code)

    def act(accepted: Accepted) -> HttpResponse:
        removal.delete(integration, by=request.user, accepted=accepted)
        return done(request, f"Deleted “{integration.name}”.", reverse("integrations"))

    text = "Its design, schedule and parameters are deleted, and so is the memory of what it has already sent. "
    text += "This can't be undone.\n\n"
    if rules := [f"“{rule}”" for rule in integration.alert_rules.all()]:
        text += f"Its alert {pluralize(rules, 'rule is,rules are')} deleted too: {'; '.join(rules)}.\n\n"
    text += "Its runs stay in Track Instances, and will show under a new integration of the same name."
    loss = dependencies.loss(dependencies.waiting_for_integration(integration))
    return confirm_loss(request, loss, act, f"Delete “{integration.name}”?", text, button="Delete")
