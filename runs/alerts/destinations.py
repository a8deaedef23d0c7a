"""The connection and recipients that a rule sends to. A connection can't be taken from under a rule."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import QuerySet
from django.db.models.signals import pre_delete, pre_save
from django.dispatch import receiver

from console.accounts.models import User
from console.common.errors import Conflict, Invalid
from console.connections import grants
from console.connections.models import Connection
from console.connections.signals import asked_for_alert_rules
from console.connectors.registry import accepted
from console.connectors.smtp import messages
from console.flows.messages import MESSENGER
from runs.alerts.models import Destination, Rule

MAX_RECIPIENTS = 50


def types() -> list[str]:
    """Those that can carry an alert. To a web service it goes as JSON."""
    return accepted([MESSENGER, "http"])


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
    recipients = _recipients(to, is_email=connection.type == "smtp")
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


@receiver(asked_for_alert_rules)
def name_the_rules(codes: Collection[str], **kwargs: Any) -> dict[str, list[str]]:
    rules = Rule.objects.filter(destination__connection__code__in=codes).order_by("name")
    names: dict[str, list[str]] = {code: [] for code in codes}
    for code, name in rules.values_list("destination__connection__code", "name"):
        names[code].append(name)
    return names


@receiver(pre_delete, sender=Connection)
def refuse_deletion(instance: Connection, **kwargs: Any) -> None:
    _refuse_for(Rule.objects.filter(destination__connection=instance), instance, "be deleted")


@receiver(pre_save, sender=Connection)
def refuse_another_type(instance: Connection, **kwargs: Any) -> None:
    if instance.pk:
        rules = Rule.objects.filter(destination__connection=instance)
        _refuse_for(rules.exclude(destination__connection__type=instance.type), instance, "change its type")


def _refuse_for(rules: QuerySet[Rule], connection: Connection, change: str) -> None:
    if names := [f"“{rule}”" for rule in rules.order_by("name")]:
        more = f" and {len(names) - 5:,} more" * (len(names) > 5)
        raise Conflict(
            f"The connection “{connection.name}” can't {change} while an alert rule uses it. "
            f"First change or delete {', '.join(names[:5])}{more}, under Alerts."
        )
