"""The dialog that takes a sample file, for Try to read in place of an upload."""

from django.http import HttpResponse

from console.accounts.roles import Ability
from console.integrations import uploads
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from console.pages.shared.upload_field import UploadField


class SampleForm(Form):
    file = UploadField("Sample file")

    def field_for(self, path: str) -> str | None:
        return "file" if path else None


@requires(Ability.BUILD)
def upload_sample(request: Request, code: str) -> HttpResponse:
    deployment, form = requested.deployment(request, code), SampleForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals():
            parameter = request.GET.get("parameter", "")
            upload = uploads.add_sample(deployment, parameter, form.cleaned_data["file"], by=request.user)
            return done(request, f"Try now reads “{upload.name}”.")
    text = "Try reads the file that you last uploaded here. No run reads a sample, and nobody else sees it."
    return form_dialog(request, form, "Upload a sample", text, button="Upload")
