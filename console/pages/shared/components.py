"""The small parts that every page is made of. These tags need no `load`."""

from datetime import date, datetime
from functools import cache
from typing import Any

from django import template
from django.template.loader_tags import BLOCK_CONTEXT_KEY
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from django.utils.timesince import timeuntil

from console.audit.differences import as_line
from console.common.times import in_zone, iso
from console.common.wording import clock_and_zone, day, duration
from console.db.paging import first_of
from console.integrations.models import Deployment
from console.pages.shared.responses import page_above

register = template.Library()
register.filter(page_above)
register.filter(duration)
register.filter(first_of)

TONE_ICONS = {"good": "circle-check", "bad": "circle-x", "warn": "triangle-alert", "busy": "loader", "info": "info"}


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.simple_tag
def badge(label: str, tone: str = "quiet", symbol: str = "") -> SafeString:
    """A status. It has words and a shape as well as a colour."""
    return format_html(
        '<span class="badge {}">{}{}</span>', tone, icon(symbol or TONE_ICONS.get(tone, "circle")), label
    )


@register.simple_block_tag
def notice(content: str, tone: str = "info") -> SafeString:
    role = "alert" if tone == "bad" else "status"
    return format_html(
        '<div class="notice {}" role="{}">{}<div>{}</div></div>', tone, role, icon(TONE_ICONS[tone]), content
    )


@register.simple_block_tag
def card(content: str, title: str, note: str = "", padded: bool = False) -> SafeString:
    """A section under a plain heading. Text and fields are `padded`, while a table or list reaches the edges."""
    beside = note and format_html('<span class="muted">{}</span>', note)
    body = format_html('<div class="body stack">{}</div>', content) if padded else content
    return format_html('<section class="card"><header><h2>{}</h2>{}</header>{}</section>', title, beside, body)


@register.simple_block_tag
def empty_state(content: str, symbol: str, title: str = "") -> SafeString:
    """What a list shows when it has nothing."""
    heading = title and format_html("<h2>{}</h2>", title)
    return format_html('<div class="empty">{}{}{}</div>', icon(symbol), heading, content)


@register.simple_block_tag
def menu(content: str, *key: object, label: str = "Actions") -> SafeString:
    """A button that opens a list of actions. `key` sets it apart from the other menus on the page."""
    return format_html(
        '<button type="button" class="button ghost square" popovertarget="menu-{key}" aria-label="{label}"'
        ' title="Actions">{icon}</button><div class="menu" id="menu-{key}" popover>{content}</div>',
        key="-".join(map(str, key)),
        label=label,
        icon=icon("ellipsis"),
        content=content,
    )


@register.simple_tag
def opens(address: str) -> SafeString:
    """The attributes of a button that opens the dialog at `address`."""
    return format_html('type="button" hx-get="{}" hx-target="#dialog" hx-swap="innerHTML" hx-push-url="false"', address)


@register.filter
def url_of(deployment: Deployment, name: str) -> str:
    return deployment.url(name)


@register.filter
def when(time: datetime | None) -> str:
    """A time in the viewer's zone, which it names."""
    if time is None:
        return "–"
    local = in_zone(time, timezone.get_current_timezone())
    return format_html(
        '<time datetime="{}" title="{}">{} <span class="zone">{}</span></time>',
        iso(time),
        f"{local:%A}, {local.tzinfo}",
        *clock_and_zone(local),
    )


@register.filter
def from_now(time: datetime) -> str:
    return "under a minute" if (time - timezone.now()).total_seconds() < 60 else timeuntil(time)


@register.filter
def plain(value: Any, most: int | None = None) -> str:
    """Any stored value as a line of text, of at most so many characters."""
    if not isinstance(value, date):
        return Truncator(as_line(value)).chars(most) if most else as_line(value)
    if isinstance(value, datetime) and value.tzinfo:
        return when(value)
    words = clock_and_zone(value)[0] if isinstance(value, datetime) else day(value)
    return format_html('<time datetime="{}">{}</time>', value.isoformat(), words)


@register.simple_tag(takes_context=True)
def repeat_block(context: template.Context, name: str) -> str:
    """A block's content once more, so that a page states its title only once."""
    return context.render_context[BLOCK_CONTEXT_KEY].get_block(name).render(context)  # type: ignore[no-any-return]


@register.simple_tag(takes_context=True)
def nav(context: template.Context, url_name: str, label: str, symbol: str, also: str = "") -> SafeString:
    """A link in the sidebar, which is marked while the person is at or under its address, or one in `also`."""
    address, path = reverse(url_name), context["request"].path
    is_under = address != "/" and path.startswith((address, *also.split()))
    return _link(address, icon(symbol), label, is_current=path == address or is_under)


@register.simple_block_tag
def nav_group(content: str, label: str, folded: bool = True) -> SafeString:
    """Links in the sidebar that are not for every day. They are unfolded while the person is at one of them."""
    state = "" if folded and "aria-current" not in content else " open"
    return format_html("<details{}><summary>{}{}</summary>{}</details>", state, icon("chevron-right"), label, content)


@register.simple_tag(takes_context=True)
def tab(context: template.Context, deployment: Deployment, url_name: str, label: str) -> SafeString:
    """It is marked on the pages under it too: `versions` on `versions-compare`."""
    section = context["request"].resolver_match.url_name.partition("-")[0]
    return _link(deployment.url(url_name), "", label, is_current=section == url_name)


@register.simple_tag(takes_context=True)
def page_tab(context: template.Context, url_name: str, label: str) -> SafeString:
    """One of the pages that share a link in the sidebar."""
    return _link(reverse(url_name), "", label, is_current=context["request"].resolver_match.url_name == url_name)


def _link(address: str, symbol: str, label: str, *, is_current: bool) -> SafeString:
    current = SafeString(' aria-current="page"' if is_current else "")
    return format_html('<a href="{}"{}>{}{}</a>', address, current, symbol, label)
