"""The values that a deployment carries from one run to the next."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Invalid, NotFound, Problem
from console.common.validation import parse
from console.db import bulk
from console.db.optimistic_locking import Seen, Snapshot
from console.flows.parameters import Parameter, is_file_value
from console.flows.records.values import as_text
from console.integrations import access, deployments
from console.integrations.models import Deployment, ParameterChange


def declared(deployment: Deployment) -> Sequence[Parameter]:
    """Those of the active version or, while there is none, of the draft."""
    return declared_in(deployment.version.definition if deployment.version else deployment.integration.draft)


def declared_in(document: Mapping[str, Any]) -> Sequence[Parameter]:
    return [parse(Parameter, parameter) for parameter in document.get("parameters", [])]


def values(parameters: Sequence[Parameter], stored: Mapping[str, Any]) -> dict[str, Any]:
    """Each parameter's stored value. It has its default if none is stored, or if its type has changed since."""
    found = {}
    for parameter in parameters:
        found[parameter.name] = parameter.default
        if name := name_in(stored, parameter):
            with suppress(ValueError):
                is_upload = parameter.is_file and is_file_value(stored[name])
                found[parameter.name] = stored[name] if is_upload else parameter.read(stored[name])
    return found


def name_in(stored: Mapping[str, Any], parameter: Parameter) -> str | None:
    """The newest of the parameter's names that has a value there."""
    return parameter.name if parameter.name in stored else next((n for n in parameter.names if n in stored), None)


def carry_over(locked: Deployment, incoming: Sequence[Parameter]) -> None:
    """Before a change of version: leaves each renamed parameter one value, under a name that the new version knows.

    That is its present name where possible, since a draft may yet be replaced. The caller saves.
    """
    for old in declared(locked):
        new = next((each for each in incoming if _is_renamed(old, each)), old)
        for stored in (locked.parameters, locked.parameters_left):
            if name := name_in(stored, old):
                value = stored[name]
                for each in {*old.names, *new.names}:
                    stored.pop(each, None)
                stored[old.name if old.name in new.names else new.name] = value


def stored_names(locked: Deployment, outgoing: Sequence[Parameter]) -> dict[str, str]:
    """Maps an earlier version's parameter names to today's stored names. It omits names that were reused."""
    present = declared(locked)
    renamed = {old.name: new for old in outgoing for new in present if _is_renamed(old, new)}
    taken = {name for new in renamed.values() for name in new.names}
    others = {old.name: old.name for old in outgoing if old.name not in taken}
    return others | {name: name_in(locked.parameters, new) or new.name for name, new in renamed.items()}


def current(deployment: Deployment) -> dict[str, Any]:
    return values(declared(deployment), deployment.parameters)


def snapshot(deployment: Deployment, current: Mapping[str, Any]) -> Snapshot:
    return Snapshot({name: as_text(value) for name, value in current.items()}, str(deployment), ["parameters.set"])


def _is_renamed(one: Parameter, other: Parameter) -> bool:
    """A shared present name proves nothing, as a new parameter can take the name of a removed one."""
    return bool({*one.earlier_names} & {*other.names} or {*other.earlier_names} & {*one.names})


def read(parameters: Sequence[Parameter], typed: Mapping[str, Any], zone: tzinfo = UTC) -> dict[str, Any]:
    """Values as someone typed them, each as its parameter's type."""
    by_name = {name: parameter for parameter in parameters for name in parameter.names}
    found, problems = {}, []
    for name, value in typed.items():
        try:
            if name not in by_name:
                names = ", ".join(parameter.name for parameter in parameters)
                raise ValueError(f"There is no such parameter. This integration has {names or 'none'}.")
            found[by_name[name].name] = by_name[name].read(value, zone)
        except ValueError as error:
            problems.append(Problem(f"parameters.{name}", str(error)))
    if problems:
        raise Invalid.listing(problems)
    return found


def set_back(deployment: Deployment, parameters: Sequence[Parameter], given: Mapping[str, Any]) -> list[str]:
    """The time parameters that are earlier in `given` than the last successful run left them."""
    stored = deployment.parameters_left
    left = values([each for each in parameters if name_in(stored, each)], stored)
    return [
        name
        for name, value in given.items()
        if isinstance(value, datetime) and isinstance(left.get(name), datetime) and value < left[name]
    ]


def assign(locked: Deployment, before: Mapping[str, Any], new: Mapping[str, Any], **who: Any) -> list[ParameterChange]:
    """Puts the values on the deployment. The caller saves it, and the history that this returns."""
    locked.parameters |= new
    return [
        ParameterChange(deployment_id=locked.pk, name=name, value=new[name], **who)
        for name in new
        if new[name] != before[name]
    ]


def history(deployment: Deployment, name: str) -> tuple[Parameter, QuerySet[ParameterChange]]:
    for parameter in declared(deployment):
        if parameter.name == name:
            return parameter, ParameterChange.objects.filter(deployment=deployment.pk or 0, name__in=parameter.names)
    raise NotFound(f"“{deployment.integration.name}” has no parameter called “{name}”.")


@proposable
@transaction.atomic
def change(deployment: Deployment, typed: Mapping[str, Any], *, by: User, seen: Seen = None) -> dict[str, Any]:
    """Stores values that a person gave. A run that is going at the time will not overwrite them."""
    locked = deployments.lock(deployment)
    access.require(by, locked)
    parameters = declared(locked)
    before, changes = values(parameters, locked.parameters), read(parameters, typed)
    snapshot(locked, before).require(seen)
    if changes:
        bulk.insert(assign(locked, before, changes, by=by.username))
        edited = [name for each in parameters if each.name in changes for name in each.names]
        locked.parameter_edits |= {name: locked.parameter_edits.get(name, 0) + 1 for name in edited}
        locked.save(update_fields=["parameters", "parameter_edits"])
    if (after := before | changes) != before:
        trail.record(by, "parameters.set", locked, before=before, after=after)
    return after
