"""The tags that draw a table, and the footer of a table or list."""

import re
from typing import Any

from django import template
from django.template.base import NodeList, Parser, TextNode, Token
from django.template.defaulttags import ForNode
from django.template.loader import render_to_string
from django.utils.html import format_html

from console.db.paging import Page

register = template.Library()
FOOTER = "components/table_footer.html"


@register.inclusion_tag(FOOTER, takes_context=True)
def table_footer(context: template.Context, rows: Any, tag: str = "p", note: str = "") -> dict[str, Any]:
    """Ends a table or list: the pager of a `Page`, or "and N more" in a `tag` element for one that was cut short."""
    if isinstance(rows, Page):
        return {"page": rows, "request": context["request"]}
    return {"more": rows and rows.more, "tag": tag, "note": note}


@register.tag("table")
class TableNode(template.Node):
    """`{% table "CLASSES" paged for NAMES in ROWS %}` headings `{% row %}` cells `{% empty %}` … `{% endtable %}`

    It loops as `for` does. With no rows, what follows `empty` stands in for the whole table. `paged` adds the footer
    of the context's `page`. That, `empty`, and the headings with their `row` may each be left out.
    """

    def __init__(self, parser: Parser, token: Token) -> None:
        if not (asked := re.fullmatch(r'table "(.*)" (paged )?for (.+) in (\S+)', token.contents)):
            raise template.TemplateSyntaxError(f'“{token.contents}” is not like: table "list" for row in rows')
        self.classes, self.paged, names, rows = asked.groups()
        parts, name = {}, "table"
        while name != "endtable":
            parts[name] = parser.parse(("row", "empty", "endtable"))
            name = parser.next_token().contents
        self.headings, self.empty = parts["table"] if "row" in parts else None, parts.get("empty")
        row = NodeList([TextNode("<tr>"), *parts.get("row", parts["table"]), TextNode("</tr>")])
        self.loop = ForNode(names.split(", "), parser.compile_filter(rows), False, row)

    def render(self, context: template.Context) -> str:
        if not (rows := self.loop.render(context)) and self.empty:
            return self.empty.render(context)
        head = format_html("<thead><tr>{}</tr></thead>", self.headings.render(context)) if self.headings else ""
        footer = render_to_string(FOOTER, {"page": context["page"]}, context["request"]) if self.paged else ""
        return format_html('<table class="{}">{}<tbody>{}</tbody></table>{}', self.classes, head, rows, footer)
