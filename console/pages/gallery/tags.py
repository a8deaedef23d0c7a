from typing import Any

from django import template

from schedules.gallery import templates

register = template.Library()


@register.inclusion_tag("gallery/cards.html")
def starter_cards() -> dict[str, Any]:
    return {"starters": [templates.card(starter) for starter in templates.STARTERS]}
