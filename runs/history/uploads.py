"""The files that runs were given. They are payloads: the same people may see them, and they are kept as long."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from console.accounts.models import User
from console.audit import trail
from console.common.errors import NotFound, existing
from console.common.wording import quoted
from console.flows.parameters import FileValue, is_file_value
from console.flows.uploads import no_longer_kept
from console.uploads import store
from console.uploads.models import Upload
from runs.history.payloads import require_values
from runs.models import Run

UNCLAIMED_KEPT_FOR = timedelta(days=1)


class RunFile(NamedTuple):
    parameter: str
    value: FileValue
    upload: Upload | None  # None once it has been pruned


def of(run: Run) -> list[RunFile]:
    values = {name: value for name, value in run.typed.items() if is_file_value(value)}
    return [RunFile(name, value, store.find(run.integration_code, value)) for name, value in values.items()]


def download(run: Run, parameter: str, *, by: User) -> Upload:
    require_values(run, by)
    found = next((each for each in of(run) if each.parameter == parameter), None)
    _, value, upload = existing(found, f"Run {run.pk} was given no file for {quoted(parameter)}.")
    if not upload:
        raise NotFound(no_longer_kept(value))
    trail.record(by, "export.download", run, after={"what": "Uploaded file", "file": value["name"]})
    upload.name = value["name"]  # the same bytes may have come again under another
    return upload


def is_spent(upload: Upload, before: datetime, now: datetime) -> bool:
    """Whether nothing needs it any more, where the payloads of runs that ended before `before` are pruned."""
    if not (upload.integration_code and upload.sha256):
        return upload.created_at < now - UNCLAIMED_KEPT_FOR
    if upload.created_at >= before:
        return False
    if store.find(upload.integration_code, upload.value) != upload:
        return True
    runs = Run.objects.filter(
        Q(finished_at=None) | Q(finished_at__gte=before), integration_code=upload.integration_code
    )
    return not runs.annotate(text=Cast("typed", TextField())).filter(text__contains=upload.sha256).exists()
