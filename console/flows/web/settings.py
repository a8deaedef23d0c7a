"""What the `http` step can be told, and what follows from that before any call is made."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from console.common.errors import Problem
from console.common.validation import Code
from console.flows.execution.unmatched import CHOICES, IfMissing
from console.flows.fields import FieldName, FormField, Kind, OnError, SourceId, setting
from console.flows.formats.registry import LABELS, ReplyFormat
from console.flows.formats.tables.options import NEEDS_COLUMNS, NO_HEADER
from console.flows.records.schemas import UNKNOWN, Schema, Schemas
from console.flows.step import Step, row_fields
from console.flows.templates import Body, Predicate, Template, Value
from console.flows.web import READING, header_name, path_fault
from console.flows.web.merging import IfDifferent
from console.flows.web.paging.styles import FirstPage, Paging
from console.flows.web.reading import ReplyReading

MAX_PARALLEL = 64
PARALLEL_READS = 8

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"],
    BeforeValidator(lambda method: method.strip().upper() if isinstance(method, str) else method),
]
HeaderName = Annotated[str, AfterValidator(header_name)]


class HttpSettings(Step):
    connection: Code = setting(Kind.CONNECTION, "Service", "The connection to use.", types=["http"])
    method: Method = setting(
        Kind.CHOICE, "Method", "GET reads. The others, but for HEAD, change things.", default="GET"
    )
    source: SourceId | None = setting(
        Kind.SOURCE,
        "Call for each record of",
        "If empty, there is one call.",
        labels={"": "No records: call once"},
        default=None,
        alias="from",
    )
    batch: int | None = setting(
        Kind.NUMBER, "Records in one call", "If given, they are called rows.", default=None, ge=1, le=100_000
    )
    parallel: int | None = setting(
        Kind.NUMBER,
        "Calls at once",
        f"If empty, {PARALLEL_READS} for a GET or HEAD, and otherwise 1. Results keep the order of the records.",
        default=None,
        ge=1,
        le=MAX_PARALLEL,
    )
    path: Template = setting(
        Kind.TEMPLATE, "Path", "What follows the connection's address.", default=Template(""), per_record=True
    )
    query: dict[FieldName, Value] = setting(
        Kind.MAPPING, "Query", "The values after the ?.", default={}, per_record=True
    )
    headers: dict[HeaderName, Template] = setting(
        Kind.MAPPING,
        "Headers",
        "Keys and passwords belong in the connection.",
        default={},
        per_record=True,
        advanced=True,
    )
    body: Body = setting(
        Kind.TEMPLATE, "Body", "If empty, the record or the batch is sent as JSON.", default=Body(""), per_record=True
    )
    multipart: dict[FieldName, Body] = setting(
        Kind.MAPPING,
        "Multipart form",
        "In place of a body, for an upload: each field with its text, or with an earlier step's file.",
        default={},
        per_record=True,
        advanced=True,
    )
    download: bool = setting(
        Kind.BOOLEAN, "Keep the reply as a file", "For later steps to read, pack or attach.", default=False
    )
    records: str = setting(
        Kind.TEXT,
        "Records are at",
        "The list's place in the reply, such as data.items. If empty, the reply.",
        default="",
        picker="list",
    )
    paging: Paging | None = setting(
        Kind.GROUP,
        "Paging",
        "How to get the pages after the first. With none, the step fails if there are more.",
        default=None,
        labels={"": "One page is expected: fail if there are more"},
    )
    succeeded_if: Predicate | None = setting(
        Kind.TEMPLATE,
        "Succeeded if",
        "A condition on each record of the reply, such as row.success. If empty, the usual signs of failure count.",
        default=None,
        advanced=True,
    )
    format: ReplyFormat | None = setting(
        Kind.CHOICE,
        "Format",
        "Of the reply, if the service labels it wrongly.",
        default=None,
        advanced=True,
        labels={"": "As the service says", **LABELS},
    )
    reading: ReplyReading | None = setting(
        Kind.GROUP,
        "Settings for CSV or XML",
        "Needed only if the step asks for one.",
        default=None,
        advanced=True,
        labels={"": "The usual ones", "yes": "These"},
    )
    allow_cut_lists: bool = setting(
        Kind.BOOLEAN,
        "Allow inner lists that are cut short",
        "For lists within records, of which the service gives only the start, if you have no use for the rest.",
        default=False,
        advanced=True,
    )
    keep_fields: bool = setting(
        Kind.BOOLEAN, "Keep the record's fields", "Add what comes back to the record.", default=False, advanced=True
    )
    if_missing: IfMissing = setting(
        Kind.CHOICE,
        "If none matches",
        "When fields are kept and nothing comes back, the record is a bad one, unless you keep it or drop it.",
        default=None,
        labels={"": "Bad for GET and POST, else kept", **CHOICES},
        advanced=True,
    )
    if_different: IfDifferent = setting(
        Kind.CHOICE,
        "If both have a field",
        "When fields are kept, and the reply has another value for one of the record's.",
        labels={"fail": "Fail the step", "keep": "Keep the record's value", "replace": "Take the reply's value"},
        default="fail",
        advanced=True,
    )
    on_error: OnError = None
    timeout: int = setting(
        Kind.NUMBER, "Timeout", "Seconds for one whole reply.", default=60, ge=1, le=3600, advanced=True
    )
    safe_to_repeat: bool = setting(
        Kind.BOOLEAN,
        "Safe to repeat",
        "For a POST or PATCH that does no harm if it arrives twice, so that it can be tried again.",
        default=False,
        advanced=True,
    )

    @classmethod
    def emphasis(cls, data: Mapping[str, Any]) -> Mapping[str, bool]:
        unused = [] if data.get("from") else ["batch", "parallel"]
        unused += ["body"] if data.get("method", "GET") in READING else []
        return dict.fromkeys(unused, False)

    @property
    def writes(self) -> bool:
        return self.method not in READING

    @property
    def is_previewed(self) -> bool:
        """Try skips a call that writes. A bare address that gives no list may be a webhook, which any call sets off."""
        may_be_webhook = not (self.path.source.strip("/ ") or self.records or self.paging)
        return self.writes or not (self.source or self.download or may_be_webhook)

    @property
    def repeatable(self) -> bool:
        return self.safe_to_repeat or self.method not in ("POST", "PATCH")

    @property
    def target(self) -> str:
        """A POST with paging is a search, which is sent for every page anyway."""
        return "" if self.paging and not isinstance(self.paging, FirstPage) and self._may_search else super().target

    @property
    def withholds(self) -> tuple[str, ...]:
        return () if self.download else self.offers

    @property
    def calls_at_once(self) -> int:
        return self.parallel or (1 if self.writes else PARALLEL_READS)

    @property
    def record_key(self) -> Sequence[str]:
        """What goes into the address of the thing that it changes."""
        return row_fields([self.path, *self.query.values()]) if self.writes and self.method != "POST" else ()

    @property
    def _may_search(self) -> bool:
        """Whether it is a POST whose reply is wanted as data."""
        return self.method == "POST" and not self.batch and bool(self.records or self.keep_fields or self.paging)

    @property
    def record_names(self) -> frozenset[str]:
        return frozenset({"rows"}) if self.source and self.batch else super().record_names

    def names_in(self, field: FormField) -> frozenset[str]:
        return frozenset({"row"}) if field.name == "succeeded_if" else super().names_in(field)

    def problems(self) -> Iterator[Problem]:
        if fault := path_fault(self.path.source.strip()):
            yield Problem("path", fault)
        if (self.body or self.multipart) and not self.writes:
            fault = f"A {self.method} has no body. Choose another method, or use the query."
            yield Problem("multipart" if self.multipart else "body", fault)
        elif self.body and self.multipart:
            yield Problem("multipart", "Send either a body or a multipart form.")
        if self.download and self.source:
            yield Problem("from", "A step keeps one file. For a file for each record, put it in a For each.")
        for field in ("records", "paging", "succeeded_if", "format", "reading") if self.download else ():
            if getattr(self, field):
                yield Problem(field, "A reply that is kept as a file is not read. Read it in a later step.")
        if self.reading and self.reading.header_row == NO_HEADER and not self.reading.columns:
            yield Problem("reading.columns", NEEDS_COLUMNS)
        for_records = {"batch": self.batch, "parallel": self.parallel, "keep_fields": self.keep_fields}
        for field, given in (for_records | {"on_error": self.sets_aside}).items():
            if given and not self.source:
                yield Problem(field, "This applies only when there are records to call for. Choose them.")
        if self.keep_fields and self.batch:
            yield Problem("keep_fields", "This needs one call for each record, not for each batch.")
        if self.if_missing and not self.keep_fields:
            yield Problem("if_missing", "This applies only when the record's fields are kept.")

    def output_schema(self, earlier: Schemas) -> Schema:
        if self.download:
            return Schema.of(["name", "size", "media_type"])
        return earlier[self.source].plus({}, is_complete=False) if self.source and self.keep_fields else UNKNOWN
