"""Brings an uploaded file into the process that reads it."""

from collections.abc import Callable
from hashlib import sha256
from itertools import count

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.parameters import FileValue
from console.flows.records.files import File


def no_file(parameter: str) -> StepError:
    """Only Try gets this far without a file. A run that has none is never started."""
    return StepError(
        f"Try needs a file for the parameter {quoted(parameter)}. Open Schedule, at the top, and choose "
        "“Upload a sample”."
    )


def no_longer_kept(value: FileValue) -> str:
    return f"The uploaded file {quoted(value['name'])} is no longer kept. Upload it again with Submit Now."


def fetched(value: FileValue, chunk: Callable[[int], bytes]) -> File:
    """The digest is checked, since a file that was pruned halfway could pass for a shorter one."""
    file, digest = File(value["name"], []), sha256()
    for number in count():
        if not (data := chunk(number)):
            break
        file.write(data)
        digest.update(data)
    if digest.hexdigest() != value["sha256"]:
        raise StepError(no_longer_kept(value))
    return file
