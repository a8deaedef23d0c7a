"""What a schedule's due times wait for: other integrations' runs, and files."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, StringConstraints, Tag

from console.common.validation import Code
from schedules.recurrence.fields import Blankable, any_case

MAX_DEPENDENCIES = 100
GIVE_UP_MINUTES = 720

Match = Literal["latest", "same_day"]


def _one_line(pattern: str) -> str:
    if not pattern.isprintable():
        raise ValueError("This must be one line, such as statement-*.csv.")
    return pattern


class AwaitedIntegration(Blankable):
    """Another integration on the same runtime. `match` says which of its due times must have succeeded."""

    integration: Code
    match: Annotated[Match, any_case] = "latest"


class AwaitedFile(Blankable):
    """A file on a connection. The pattern is as a file step's, and may hold expressions."""

    connection: Code
    pattern: Annotated[str, StringConstraints(strip_whitespace=True, max_length=1000), AfterValidator(_one_line)]


def _kind(entry: Any) -> str | None:
    fields = entry if isinstance(entry, dict) else getattr(entry, "__dict__", {})
    if fields.get("connection") or fields.get("pattern"):
        return None if fields.get("integration") else "awaited file"
    return "awaited integration" if "integration" in fields else None


Dependency = Annotated[
    Annotated[AwaitedIntegration, Tag("awaited integration")] | Annotated[AwaitedFile, Tag("awaited file")],
    Discriminator(
        _kind,
        custom_error_type="value_error",
        custom_error_context={"error": "Give either an integration, or a connection and a pattern."},
    ),
]
