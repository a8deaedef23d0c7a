from typing import Any

from django import template

from schedules.gallery import templates

register = template.Library()


@register.inclusion_tag("gallery/cards.html")
def gallery_cards() -> dict[str, Any]:
    return {"templates": templates.TEMPLATES}
