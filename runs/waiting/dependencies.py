"""Who waits for whom: checking a schedule's `wait_for`, keeping its index, and warning before it is broken."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence

from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.utils import timezone

from console.common.errors import Invalid, Problem
from console.common.losses import Loss, Lost
from console.common.wording import counted
from console.connections.models import Connection
from console.connectors import registry
from console.fields import in_any_case
from console.flows.errors import StepError
from console.flows.storage.base import SOURCES
from console.integrations import deployments
from console.integrations.models import Deployment, Integration
from runs.models import HELD_BACK, Run, Status
from runs.waiting import patterns
from runs.waiting.models import Dependency
from schedules.recurrence.definition import Definition
from schedules.recurrence.dependencies import AwaitedFile

MAX_NAMED = 8  # of the integrations in a cycle


def check(deployment: Deployment, definition: Definition) -> None:
    """Raises Invalid for what is not there to wait for, and for a cycle."""
    if definition.wait_for and (problems := list(_problems(deployment, definition))):
        raise Invalid.listing(problems)


def connections_of(definition: Definition) -> set[str]:
    return {each.connection for each in definition.wait_for or () if isinstance(each, AwaitedFile)}


def index(locked: Deployment, definition: Definition | None) -> None:
    """Call it whenever a schedule is saved or deleted."""
    rows = Dependency.objects.filter(deployment=locked)
    if not (before := set(rows.values_list("integration_code", "connection_code"))) and not (
        definition and definition.wait_for
    ):
        return
    wanted = {
        ("", each.connection) if isinstance(each, AwaitedFile) else (each.integration, "")
        for each in (definition and definition.wait_for) or ()
    }
    kept = set()
    if before:
        kept = before if Run.objects.filter(HELD_BACK, deployment=locked, status=Status.WAITING).exists() else set()
        rows.delete()
    Dependency.objects.bulk_create(
        Dependency(deployment=locked, integration_code=codes[0], connection_code=codes[1], is_current=codes in wanted)
        for codes in sorted(wanted | kept)
    )


def waiting_for(deployment: Deployment) -> QuerySet[Deployment]:
    """The deployments whose schedules wait for this one, by name."""
    return waiting_for_integration(deployment.integration).filter(runtime=deployment.runtime_id)


def waiting_for_integration(integration: Integration) -> QuerySet[Deployment]:
    return _with(Dependency.objects.filter(integration_code=integration.code))


def waiting_on_connection(code: str) -> QuerySet[Deployment]:
    return _with(Dependency.objects.filter(connection_code=code))


def loss(dependents: QuerySet[Deployment]) -> Loss:
    """For taking away what they wait for. It has no keys if there are none."""
    lost = [Lost(str(each.pk), each.name, "whose runs would wait until they give up") for each in dependents]
    heading = f"{counted(len(lost), 'schedule')} {'wait' if lost[1:] else 'waits'} for this"
    remedy = "Take it out of what they wait for first, or agree to leave them waiting (in the API, leave_waiting)."
    return Loss(lost, heading, f"Leave {'them' if lost[1:] else 'it'} waiting", remedy)


def _with(dependencies: QuerySet[Dependency]) -> QuerySet[Deployment]:
    found = deployments.brief().filter(pk__in=dependencies.filter(is_current=True).values("deployment"))
    return found.order_by(Lower("integration__name"), "pk")


def _problems(deployment: Deployment, definition: Definition) -> Iterator[Problem]:
    awaited = [each.integration for each in definition.awaited_integrations]
    known = set(Integration.objects.filter(code__in=awaited).values_list("code", flat=True))
    types = dict(Connection.objects.filter(code__in=connections_of(definition)).values_list("code", "type"))
    ways_back = _ways_to(deployment) if awaited else {}
    for number, each in enumerate(definition.wait_for or ()):
        if isinstance(each, AwaitedFile):
            faults = {"connection": _connection_fault(each.connection, types), "pattern": _pattern_fault(each.pattern)}
        elif each.integration not in known:
            faults = {"integration": _no_such("integration", each.integration, Integration.objects.all())}
        else:
            faults = {"integration": _cycle(each.integration, ways_back) if each.integration in ways_back else ""}
        yield from (Problem(f"wait_for.{number}.{field}", fault) for field, fault in faults.items() if fault)


def _no_such(noun: str, code: str, rows: QuerySet[Integration] | QuerySet[Connection]) -> str:
    meant = rows.filter(in_any_case("code", code)).values_list("code", flat=True).first()
    return f"There is no {noun} with the code “{code}”." + (f" Did you mean “{meant}”?" if meant else "")


def _connection_fault(code: str, types: Mapping[str, str]) -> str:
    if code not in types:
        return _no_such("connection", code, Connection.objects.all())
    return "" if types[code] in registry.accepted(SOURCES) else f"The connection “{code}” holds no files."


def _pattern_fault(pattern: str) -> str:
    now = timezone.now().replace(microsecond=0)
    try:
        patterns.filled_in(pattern, now, now.date(), "UTC")
    except StepError as error:
        return error.message
    return ""


def _ways_to(deployment: Deployment) -> dict[str, str | None]:
    """Each integration that waits for this one, however indirectly, with the next on its shortest way here."""
    own = deployment.integration.code
    ways: dict[str, str | None] = {own: None}
    edges = Dependency.objects.filter(is_current=True, deployment__runtime=deployment.runtime_id)
    if not edges.filter(integration_code=own).exists():
        return ways
    waiters = defaultdict(list)
    for awaited, waiter in edges.values_list("integration_code", "deployment__integration__code"):
        waiters[awaited].append(waiter)
    reached = deque([own])
    while reached:
        code = reached.popleft()
        reached += (new := [waiter for waiter in waiters[code] if waiter not in ways])
        ways |= dict.fromkeys(new, code)
    return ways


def _cycle(first: str, ways: Mapping[str, str | None]) -> str:
    codes = [first]
    while following := ways[codes[-1]]:
        codes.append(following)
    if not codes[1:]:
        return "A schedule can't wait for its own integration."
    return f"That would be a cycle, in which nothing could ever run: {_chain(codes)}."


def _chain(codes: Sequence[str]) -> str:
    names = dict(Integration.objects.filter(code__in=codes[:MAX_NAMED]).values_list("code", "name"))
    first, *others = [f"“{names[code]}”" for code in codes[:-1][:MAX_NAMED]]
    last = "others that wait for this one" if len(codes) - 1 > MAX_NAMED else "this one"
    return f"{first} waits for {', which waits for '.join([*others, last])}"
