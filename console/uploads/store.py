"""Storing and reading uploads, a chunk at a time, so that no process ever holds a whole file."""

from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import sha256
from itertools import count
from typing import Any

from django.core.files import File
from django.db.models import QuerySet

from console.accounts.models import User
from console.common.errors import Invalid, TooLarge
from console.common.wording import quoted
from console.flows.parameters import FileValue
from console.uploads.models import Chunk, Upload

MAX_BYTES = 100_000_000
TOO_LARGE = f"An upload can be at most {MAX_BYTES // 10**6} MB. Split the file, or have it read from a folder."
CHUNK_BYTES = 500_000

Sent = File  # as a request holds it: in a temporary file, unless it is small


def require_fit(files: "dict[str, Sent[Any]]") -> None:
    """`files` are by the field that sent each. The limit is for all of them together."""
    total = 0
    for field, file in files.items():
        if (total := total + file.size) > MAX_BYTES:
            raise TooLarge.at(field, TOO_LARGE)
        if not file.size:
            raise Invalid.at(field, f"{quoted(str(file.name))} is empty.")


def add(file: "Sent[Any]", *, by: User) -> Upload:
    """Call it outside any transaction. Each chunk has its own, so that a large file holds up no run."""
    upload, digest = Upload.objects.create(name=str(file.name), size=file.size, by=by), sha256()
    file.seek(0)
    for number, data in enumerate(iter(partial(file.read, CHUNK_BYTES), b"")):
        Chunk.objects.create(upload=upload, number=number, data=data)
        digest.update(data)
    upload.sha256 = digest.hexdigest()
    upload.save(update_fields=["sha256"])
    return upload


def attach(upload: Upload, integration_code: str, parameter: str) -> None:
    upload.integration_code, upload.parameter = integration_code, parameter
    upload.save(update_fields=["integration_code", "parameter"])


def discard(uploads: Iterable[Upload]) -> None:
    Upload.objects.filter(pk__in=[upload.pk for upload in uploads]).delete()


def whole() -> QuerySet[Upload]:
    """Newest first."""
    return Upload.objects.exclude(sha256="").order_by("-id")


def find(integration_code: str, value: FileValue) -> Upload | None:
    """A run names its file by content, so any upload of the same bytes to its integration will do."""
    return whole().filter(integration_code=integration_code, sha256=value["sha256"]).first()


def chunk(upload: Upload | None, number: int) -> bytes:
    """Empty after the last one, and for an upload that is gone."""
    found = Chunk.objects.filter(upload=upload.pk if upload else 0, number=number).values_list("data", flat=True)
    return b"".join(found)


def chunks(upload: Upload) -> Iterator[bytes]:
    for number in count():
        if not (data := chunk(upload, number)):
            return
        yield data
