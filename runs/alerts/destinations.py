"""The connection and recipients that a rule sends to."""

from collections.abc import Sequence

from django.db.models import QuerySet

from console.accounts.models import User
from console.common.errors import Invalid
from console.connections import grants
from console.connections.models import Connection
from console.connectors.registry import all_types
from console.flows import messages
from console.flows.messages import MESSENGER
from runs.alerts.models import Destination

MAX_RECIPIENTS = 50


def types() -> list[str]:
    """Those that can carry an alert. To a web service it goes as JSON."""
    return [name for name, each in all_types().items() if each.family == MESSENGER or each.takes_alerts]


def in_trouble() -> QuerySet[Destination]:
    """Those in use whose last message failed, or missed a recipient."""
    return Destination.objects.exclude(problem="").filter(rules__enabled=True).distinct().order_by("pk")


def chosen(code: str, to: Sequence[str], *, by: User) -> Destination:
    # Locked, so that it is not deleted meanwhile and two rules don't each make the same destination.
    if not (connection := Connection.objects.select_for_update(no_key=True).filter(code=code).first()):
        raise Invalid.at("connection", f"There is no connection with the code “{code}”.")
    grants.require_use(by, [code])
    if connection.type not in types():
        raise Invalid.at("connection", f"“{connection.name}” can't send messages. Choose email, Slack, Teams or HTTP.")
    recipients = _recipients(to, is_email=connection.declaration.has_recipients)
    return Destination.objects.get_or_create(connection=connection, to=recipients)[0]


def _recipients(to: Sequence[str], *, is_email: bool) -> list[str]:
    """In one spelling and order, so that the same people make the same destination."""
    entries = messages.entries(to)
    if entries and not is_email:
        raise Invalid.at("to", "Only email has recipients. Leave this empty.")
    if is_email and not 0 < len(entries) <= MAX_RECIPIENTS:
        raise Invalid.at("to", f"Give from 1 to {MAX_RECIPIENTS} email addresses, with commas between them.")
    found = {}
    for entry in entries:
        try:
            address = messages.address(entry).addr_spec
        except ValueError as error:
            raise Invalid.at("to", f"“{entry[:80]}” is not an email address. {error}") from None
        found[address.lower()] = address
    return [found[key] for key in sorted(found)]
