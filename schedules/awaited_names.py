"""The names of what a schedule waits for. What is stored has only codes, since names change."""

from console.connections.models import Connection
from console.integrations.models import Integration
from schedules.recurrence.definition import Definition
from schedules.recurrence.dependencies import AwaitedFile, AwaitedIntegration
from schedules.recurrence.wording import business_day


def named(definition: Definition) -> list[AwaitedIntegration | AwaitedFile]:
    """Its `wait_for`, with names in the place of codes, and so only for showing."""
    wait_for = definition.wait_for or ()
    files = [each.connection for each in wait_for if isinstance(each, AwaitedFile)]
    runs = [each.integration for each in wait_for if isinstance(each, AwaitedIntegration)]
    names = {
        "connection": dict(Connection.objects.filter(code__in=files).values_list("code", "name")),
        "integration": dict(Integration.objects.filter(code__in=runs).values_list("code", "name")),
    }

    def with_name(each: AwaitedIntegration | AwaitedFile) -> AwaitedIntegration | AwaitedFile:
        field = "connection" if isinstance(each, AwaitedFile) else "integration"
        code = getattr(each, field)
        return each.model_copy(update={field: f"“{names[field].get(code) or code}”"})

    return list(map(with_name, wait_for))


def put_into(sentence: str, definition: Definition) -> str:
    if not definition.wait_for:
        return sentence
    return sentence.replace(business_day.listed(definition.wait_for), business_day.listed(named(definition)))
