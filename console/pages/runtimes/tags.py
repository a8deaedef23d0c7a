from django import template
from django.utils.html import format_html

from console.integrations.models import DEFAULT_RUNTIME
from console.pages.shared.components import icon

register = template.Library()


@register.simple_tag(takes_context=True)
def runtime_tag(context: template.Context, code: str) -> str:
    """Says which runtime, to those who have several. History may name one that has been deleted."""
    names = {runtime.code: runtime.name for runtime in template.Variable("runtimes").resolve(context)}
    if not names and code == DEFAULT_RUNTIME:
        return ""
    return format_html('<span class="tag runtime" title="Runtime">{}{}</span>', icon("server"), names.get(code, code))
