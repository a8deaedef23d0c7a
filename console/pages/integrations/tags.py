from django import template

from console.pages.integrations.label_forms import LabelFilter

register = template.Library()


@register.simple_tag
def label_filter(asked: str) -> str:
    """The choice of label that stands beside a search box."""
    return LabelFilter(asked).widget.render("label", asked)  # type: ignore[no-any-return]
