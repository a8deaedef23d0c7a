from console.common.errors import Invalid
from console.common.validation import Code, Name
from console.flows.fields import FieldName, Kind, setting
from console.flows.storage.base import STORAGE
from schedules.gallery import base
from schedules.gallery.base import Data, GalleryTemplate, Key, TableTemplate, TemplateInputs, Text

FIELDS_HELP = (
    "The element or attribute for each column, such as Customer/Name. Put ? after one that may be missing. "
    "Empty a box to leave its column alone."
)


class _SourceBlanks(GalleryTemplate):
    """A class of its own, so that these blanks come before the database's."""

    source: Code = setting(Kind.CONNECTION, "Read from", "Where the files are.", types=[STORAGE])
    pattern: Text = setting(Kind.TEXT, "Files", "Such as orders/*.xml.", default="*.xml", picker="files")
    order: Text = setting(Kind.TEXT, "Element of an order", default="Order")
    line: Text = setting(Kind.TEXT, "Element of a line", "The way to it from the order's.", default="Lines/Line")


class XmlOrders(TableTemplate, _SourceBlanks):
    slug = "xml-orders"
    title = "XML orders into two tables"
    summary = "Saves each order's header and lines together or not at all, and moves the files to an archive."
    icon = "list-tree"
    topic = base.Topic.LOAD
    promise = "The files stay where they are, and the next run loads them. No order is ever half saved, or saved twice."

    table: Name = setting(Kind.TABLE, "Table of orders")
    key: Key = []
    fields: dict[FieldName, FieldName] | None = setting(Kind.MAPPING, "An order's fields", FIELDS_HELP, default=None)
    lines_table: Name = setting(Kind.TABLE, "Table of lines")
    link: FieldName = setting(Kind.FIELD, "Column that holds the order's key")
    line_fields: dict[FieldName, FieldName] | None = setting(
        Kind.MAPPING, "A line's fields", "The same, within a line. The order's key is filled in for you.", default=None
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        key, lines = base.key_of(inputs.table, self.key), inputs.tables["lines_table"]
        if len(key) > 1:
            raise Invalid.at("key", "Choose the one column that holds the order's number.")
        if self.lines_table == self.table:
            raise Invalid.at("lines_table", "The lines need a table of their own.")
        fields = base.fields_for(inputs.table, self.fields, key)
        header = {column: _element(path, is_required=column in key) for column, path in fields.items()}
        order_key = f"{{{{ header.first[{base.constant(key[0])}] }}}}"
        line = {column: _element(path) for column, path in base.fields_for(lines, self.line_fields, []).items()}
        files = {"connection": self.source, "pattern": base.literal(self.pattern), "error_folder": "unreadable"}
        layout = {"format": "xml", "records": self.order, "lists": [_names(self.line)[-1]]}
        database = {"connection": self.database}
        clear = f"delete from {lines.quoted} where {lines.quoted_columns[self.link]} = :order_key"
        listed = {"lines": _element(self.line, is_required=True)}
        saving = [
            {"id": "header", "type": "map", "from": "order", "fields": header},
            {"id": "put_header", "type": "sql_write", "from": "header", **database, "table": self.table, "key": key},
            # An order that comes again may have fewer lines.
            {"id": "clear_lines", "type": "sql_execute", **database, "sql": clear, "bind": {"order_key": order_key}},
            {"id": "listed", "type": "map", "from": "order", "fields": listed},
            {"id": "items", "type": "expand", "from": "listed", "field": "lines"},
            {"id": "lines", "type": "map", "from": "items", "fields": line | {self.link: order_key}},
            {"id": "put_lines", "type": "sql_write", "from": "lines", **database, "table": self.lines_table},
        ]
        save = {"id": "save", "type": "transaction", **database, "on_error": "set_aside", "steps": saving}
        return {
            "steps": [
                {"id": "orders", "type": "read_files", **files, **layout, "after": "archive"},
                {"id": "order", "type": "for_each", "from": "orders", "steps": [save]},
            ]
        }


def _names(path: str) -> list[str]:
    return [name.strip().removeprefix("@") for name in path.strip("/").split("/")]


def _element(path: str, *, is_required: bool = False) -> str:
    value = "row" + "".join(f"[{base.constant(name)}]" for name in _names(path.removesuffix("?")))
    rule = " | required" if is_required else " | default(none)" if path.endswith("?") else ""
    return f"{{{{ {value}{rule} }}}}"
