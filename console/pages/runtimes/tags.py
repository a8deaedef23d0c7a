"""What every page may show of runtimes. Each part of the context is looked up only if the page uses it."""

from functools import cache
from typing import Any

from django import template
from django.http import HttpRequest
from django.utils.html import format_html

from console.pages.shared.components import icon
from console.runtimes import DEFAULT_RUNTIME, Runtime
from runs.operations import holds
from runs.runtimes import health

register = template.Library()


@register.simple_tag(takes_context=True)
def runtime_tag(context: template.Context, code: str, always: bool = False) -> str:
    """Says which runtime, to those who have several. History may name one that has been deleted.

    A list leaves out the default one, which would be on nearly every row.
    """
    names = {runtime.code: runtime.name for runtime in template.Variable("runtimes").resolve(context)}
    if code == DEFAULT_RUNTIME and not (names and always):
        return ""
    return format_html('<span class="tag runtime" title="Runtime">{}{}</span>', icon("server"), names.get(code, code))


def runtimes(request: HttpRequest) -> dict[str, Any]:
    every = cache(lambda: list(Runtime.objects.order_by("id")))
    return {
        "runtimes": lambda: every() if len(every()) > 1 else [],  # people who have only one never see the word
        "approval_is_on": lambda: any(runtime.needs_approval for runtime in every()),
        "health": health.recent,
        "hold_offers": lambda: health.lately(holds.offers),
    }
