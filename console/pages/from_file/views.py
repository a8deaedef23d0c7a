"""Start from a file: the box that takes it, and the page that asks the rest."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import urlencode
from django_htmx.http import reswap, retarget, trigger_client_event

from console.accounts.roles import Ability
from console.connections import grants
from console.connectors.registry import accepted
from console.flows.storage.base import STORAGE
from console.pages.from_file.drop_form import DropForm
from console.pages.from_file.forms import ProposalForm
from console.pages.shared.access import requires
from console.pages.shared.pickers import pick_files
from console.pages.shared.responses import Request, done, go, posted
from runs.operations.connections import local
from runs.operations.integrations import from_file
from runs.operations.integrations.from_file import Made
from schedules.gallery.from_file.proposal import Proposal

FILLED_BY_A_NEW_CONNECTION = ("connection", "folder")
MADE_HERE = {local.code_of(purpose): purpose for purpose in local.NAMES}


@requires(Ability.BUILD)
def start(request: Request) -> HttpResponse:
    """Other pages hold the box too, so a refusal comes back as the box alone."""
    form = DropForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            upload = from_file.receive(form.cleaned_data["file"], by=request.user)
            return go(request, reverse("from-file-proposal", args=[upload.pk]))
    if form.is_bound and request.htmx:
        return reswap(retarget(render(request, "from_file/drop.html", {"drop": form}), "#drop"), "outerHTML")
    return render(request, "from_file/start.html", {"drop": form})


@requires(Ability.BUILD)
def propose(request: Request, upload_id: int) -> HttpResponse:
    """Each change posts the whole form. It is kept in the session, so that a reload or a detour loses nothing."""
    upload, kept_as = from_file.waiting(upload_id, by=request.user), f"from file {upload_id}"
    answers = request.POST.copy() if request.method == "POST" else QueryDict(request.session.get(kept_as), mutable=True)
    action = answers.pop("do", [""])[-1]
    if request.method == "GET" and request.GET.get("for") in FILLED_BY_A_NEW_CONNECTION:
        answers[request.GET["for"]] = request.GET.get("connection", "")
    field, _, type = action.partition(" ")
    if field in FILLED_BY_A_NEW_CONNECTION and (purpose := MADE_HERE.get(type)):
        answers[field] = local.make(purpose, by=request.user).code
    if answers:
        request.session[kept_as] = answers.urlencode()
    if field in FILLED_BY_A_NEW_CONNECTION and type in accepted(["database", STORAGE]):
        back = urlencode({"next": f"{request.path}?for={field}"})
        return go(request, f"{reverse('connection-add', args=[type])}?{back}")
    form = ProposalForm(upload, request.user, answers)
    if action == "create" and form.is_valid():
        with form.showing_refusals():
            made = from_file.create(form.proposal, by=request.user)
            request.session.pop(kept_as, None)
            return _onward(request, made, form.proposal)
    return render(request, "from_file/proposal.html", {"form": form, "proposal": form.proposal})


@requires(Ability.BUILD)
def browse(request: Request) -> HttpResponse:
    connection = {each.code: each for each in grants.usable(request.user)}.get(request.GET.get("connection", ""))

    def use(pattern: str) -> HttpResponse:
        return trigger_client_event(HttpResponse(status=204), "picked", {"pattern": pattern})

    return pick_files(request, connection, request.GET.get("pattern", ""), use)


def _onward(request: Request, made: Made, proposal: Proposal) -> HttpResponse:
    created = f"Created “{made.deployment.integration.name}”."
    if made.not_loaded:
        messages.warning(request, f"The file itself was not loaded. {made.not_loaded}")
    if proposal.is_left_open:
        return done(request, f"{created} Now add the step that sends the rows on.", made.deployment.url("design"))
    if proposal.is_from_folder:
        return done(request, f"{created} Now say when it runs.", made.deployment.url("schedule-edit"))
    page = made.run.get_absolute_url() if made.run else made.deployment.url("integration")
    return done(request, f"{created} For each new file, choose Submit Now.", page)
