"""The files that an integration's parameters of the type `file` are given: for a run, or as a sample for Try."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import ApprovalNeeded
from console.common.errors import Invalid, Problem
from console.common.wording import no_such, quoted
from console.flows.parameters import FileValue, Parameter
from console.integrations import access, parameters
from console.integrations.models import Deployment
from console.uploads import store
from console.uploads.models import Upload

Files = Mapping[str, "store.Sent[Any]"]  # by parameter


def wanted(declared: Sequence[Parameter]) -> list[Parameter]:
    return [parameter for parameter in declared if parameter.is_file]


def why_submit_only(declared: Sequence[Parameter]) -> str:
    """Why no schedule or other integration can start a run with these parameters. Empty if they can."""
    files = wanted(declared)
    return (
        f"It needs a file for the parameter {quoted(files[0].name)}, which only Submit Now asks for." if files else ""
    )


def among(declared: Sequence[Parameter], typed: Mapping[str, Any]) -> dict[str, FileValue]:
    """The files among a run's own values, by the names that their parameters have now."""
    values = parameters.values(wanted(declared), typed)
    return {name: value for name, value in values.items() if value}


@contextmanager
def received(declared: Sequence[Parameter], files: Files, *, by: User) -> Iterator[dict[str, Upload]]:
    """Stores a file for each of the parameters that takes one. They are discarded if the block fails."""
    names = {name: parameter.name for parameter in wanted(declared) for name in parameter.names}
    present = list(dict.fromkeys(names.values()))
    given = {names[name]: file for name, file in files.items() if name in names}
    faults = {name: no_such("file parameter", name, present) for name in files if name not in names}
    faults |= {name: "Choose a file to upload." for name in present if name not in given}
    if faults:
        raise Invalid.listing(Problem(f"parameters.{name}", fault) for name, fault in faults.items())
    store.require_fit({f"parameters.{name}": file for name, file in given.items()})
    uploads: dict[str, Upload] = {}
    try:
        for name, file in given.items():
            uploads[name] = store.add(file, by=by)
        yield uploads
    except ApprovalNeeded:  # the run that is proposed needs them
        raise
    except Exception:
        store.discard(uploads.values())
        raise


def samples(deployment: Deployment, declared: Sequence[Parameter], user: User) -> dict[str, Upload]:
    """What Try reads: the user's own latest uploads. Someone else's could be from a run that the user may not see."""
    own, files = store.whole().filter(integration_code=deployment.integration.code, by=user), wanted(declared)
    found = {each.name: (own.filter(parameter__in=each.names) if files[1:] else own).first() for each in files}
    return {name: upload for name, upload in found.items() if upload}


def add_sample(deployment: Deployment, parameter: str, file: "store.Sent[Any]", *, by: User) -> Upload:
    access.require(by, deployment)
    chosen = [each for each in parameters.declared_in(deployment.integration.draft) if each.name == parameter]
    with received(chosen, {parameter: file}, by=by) as uploads, transaction.atomic():
        store.attach(upload := uploads[parameter], deployment.integration.code, parameter)
        trail.record(by, "integration.sample", deployment, after={"parameter": parameter, "file": upload.name})
    return upload
