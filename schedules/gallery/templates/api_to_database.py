from typing import Literal

from console.common.errors import Invalid
from console.common.validation import Code
from console.flows.fields import FieldName, Kind, setting
from schedules.gallery import base
from schedules.gallery.base import Data, GalleryTemplate, Key, OptionalText, TableTemplate, TemplateInputs

Paging = Literal["link_header", "next_url", "cursor", "offset", "page"]
PAGING_LABELS = {
    "link_header": "There is one page, or a Link header leads to the next",
    "next_url": "The reply holds the next page's address",
    "cursor": "The reply holds a cursor, which is sent back",
    "offset": "By how many records to skip: ?offset=100",
    "page": "By page number: ?page=2",
}


class _SourceBlanks(GalleryTemplate):
    """A class of its own, so that these blanks come before the database's."""

    service: Code = setting(Kind.CONNECTION, "Web service", "", types=["http"])
    path: OptionalText = setting(
        Kind.TEXT, "Path", "What follows the service's address, such as /customers.", default=""
    )
    records: OptionalText = setting(
        Kind.TEXT,
        "Records are at",
        "The list's place in the reply, such as items. If empty, the reply.",
        default="",
        picker="list",
    )
    # There is no default, since a wrong one could pass off the first page as the whole.
    paging: Paging = setting(
        Kind.CHOICE, "Pages", "The service's guide says how it hands out a long list.", labels=PAGING_LABELS
    )
    next_at: OptionalText = setting(
        Kind.TEXT, "Next address or cursor is at", "Only if the reply holds one. Such as links.next.", default=""
    )
    parameter: OptionalText = setting(
        Kind.TEXT,
        "Name to ask for a page by",
        "In the query. If empty, cursor, offset or page.",
        default="",
        advanced=True,
    )
    start: int | None = setting(
        Kind.NUMBER, "First page or offset", "If empty, page 1 or offset 0.", default=None, ge=0, advanced=True
    )
    more: OptionalText = setting(
        Kind.TEXT, "More pages flag", "A field of the reply that is false on the last page.", default="", advanced=True
    )


class ApiToDatabase(TableTemplate, _SourceBlanks):
    slug = "api-to-database"
    title = "REST API to a database"
    summary = "Reads every page of a list from a web service, and adds or updates a row of a table for each record."
    icon = "globe"
    topic = base.Topic.LOAD
    promise = "It writes nothing, and the next run reads the whole list again. No row is ever added twice."

    key: Key = []
    fields: dict[FieldName, FieldName] | None = setting(
        Kind.MAPPING,
        "Fields",
        "The service's field for each column. Empty a box to leave its column alone.",
        default=None,
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        key = base.key_of(inputs.table, self.key)
        fields = base.fields_for(inputs.table, self.fields, key)
        call = {"connection": self.service, "path": base.literal(self.path), "records": self.records}
        mapped = {column: base.field_of_row(field) for column, field in fields.items()}
        target = {"connection": self.database, "table": self.table, "key": key}
        return {
            "steps": [
                {"id": "received", "type": "http", **call, "paging": self._paging()},
                {"id": "mapped", "type": "map", "from": "received", "fields": mapped},
                {"id": "written", "type": "sql_write", "from": "mapped", **target},
            ]
        }

    def _paging(self) -> Data:
        is_in_reply = self.paging in ("next_url", "cursor")
        if is_in_reply and not self.next_at:
            raise Invalid.at("next_at", "Say where the reply holds the next page's address or cursor.")
        if self.next_at and not is_in_reply:
            raise Invalid.at("next_at", "This is only for a reply that holds the way on. Choose that, or empty this.")
        paging: Data = {"kind": self.paging, "field": self.next_at or None}
        if self.paging in ("cursor", "offset", "page"):
            paging |= {"parameter": self.parameter or None, "more": self.more or None}
        return paging | ({"start": self.start} if self.paging in ("offset", "page") else {})


def paging_blanks(paging: Data | None, *, is_whole: bool) -> Data:
    """The blanks that give a step's paging. With none, the choice is left open unless the reply was the whole list."""
    if not (paging or is_whole):
        return {}
    paging = paging or {"kind": "link_header"}
    names = {"paging": "kind", "next_at": "field", "parameter": "parameter", "start": "start", "more": "more"}
    return {blank: paging.get(name, "") for blank, name in names.items()}
