from django import template

from console.sso.models import Provider

register = template.Library()


@register.simple_tag
def single_sign_on() -> Provider:
    return Provider.current()
