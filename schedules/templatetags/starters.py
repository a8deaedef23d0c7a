from typing import Any

from django import template

from schedules.starters import gallery

register = template.Library()


@register.inclusion_tag("starters/cards.html")
def starter_cards() -> dict[str, Any]:
    return {"starters": [gallery.card(starter) for starter in gallery.STARTERS]}
