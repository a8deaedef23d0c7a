"""What every page may know about runtimes. Each part is looked up only if the page uses it."""

from functools import cache
from typing import Any

from django.http import HttpRequest

from console.integrations.models import Runtime
from runs.operations import holds
from runs.runtimes import health


def runtimes(request: HttpRequest) -> dict[str, Any]:
    return {
        "runtimes": cache(_several),
        "health": health.recent,
        "hold_offers": lambda: health.lately(holds.offers),
    }


def _several() -> list[Runtime]:
    """Empty where there is only one, since those people never see the word."""
    found = list(Runtime.objects.order_by("id"))
    return found if len(found) > 1 else []
