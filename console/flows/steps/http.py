from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator

from console.common.errors import Problem
from console.common.validation import Code
from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.execution.unmatched import CHOICES, SETTING, IfMissing, handle_unmatched
from console.flows.fields import FieldName, FormField, Kind, OnError, SourceId, setting
from console.flows.formats.registry import LABELS, FormatReader, ReplyFormat
from console.flows.records.batches import Batch, Column, MemoryKeys, Objects, Origins, batched
from console.flows.records.portions import portions
from console.flows.records.schemas import UNKNOWN, Schema, Schemas
from console.flows.records.store import Records
from console.flows.records.values import Record, is_empty
from console.flows.redaction import require_data_intact
from console.flows.step import Category, Step, row_fields
from console.flows.templates import Predicate, Template, Value
from console.flows.web import READING, Call, Doubtful, Web, header_name, path_fault, refusals, requests
from console.flows.web.long_lists import parts_of
from console.flows.web.merging import IfDifferent, merged
from console.flows.web.paging.inner_lists import InnerLists
from console.flows.web.paging.reader import ListReader, check_is_whole
from console.flows.web.paging.styles import Paging
from console.flows.web.reading import ReplyReading
from console.flows.web.replies import ReplyPage, page_of
from console.flows.web.vendors import PRESETS

DRY_RUN_CALLS = 5
DRY_RUN_PAGES = 2  # the second shows whether the paging works
MAX_DOUBTS = 5  # calls in a row that fail in a way that may be the server's fault
SENT = "Sent {records} to a web service"

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"],
    BeforeValidator(lambda method: method.strip().upper() if isinstance(method, str) else method),
]
HeaderName = Annotated[str, AfterValidator(header_name)]


class Http(Step):
    title = "Call a web service"
    summary = "Reads records from a REST API, page by page, or sends records to one."
    icon = "globe"
    group = Category.READ
    gives_records = True
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = PRESETS

    type: Literal["http"]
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
    body: Value = setting(
        Kind.TEMPLATE, "Body", "If empty, the record or the batch is sent as JSON.", default=Value(""), per_record=True
    )
    records: str = setting(
        Kind.TEXT,
        "Records are at",
        "The list's place in the reply, such as data.items. If empty, the reply.",
        default="",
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

    @property
    def writes(self) -> bool:
        return self.method not in READING

    @property
    def repeatable(self) -> bool:
        return self.safe_to_repeat or self.method not in ("POST", "PATCH")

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
        if self.body and not self.writes:
            yield Problem("body", f"A {self.method} has no body. Choose another method, or use the query.")
        for field, given in [("batch", self.batch), ("on_error", self.sets_aside), ("keep_fields", self.keep_fields)]:
            if given and not self.source:
                yield Problem(field, "This applies only when there are records to call for. Choose them.")
        if self.keep_fields and self.batch:
            yield Problem("keep_fields", "This needs one call for each record, not for each batch.")
        if self.if_missing and not self.keep_fields:
            yield Problem("if_missing", "This applies only when the record's fields are kept.")

    def output_schema(self, earlier: Schemas) -> Schema:
        return earlier[self.source].plus({}, is_complete=False) if self.source and self.keep_fields else UNKNOWN

    def run(self, context: Context) -> Records:
        values = (vars(self.reading) if self.reading else {}) | {"records": self.records, "tell": context.say}
        reader = context.state["reader"] = FormatReader(context, values)
        records = context.collect(
            _batches(self._for_each(context)) if self.source else batched(self._exchange(context, self._call(context)))
        )
        if self.writes and not self.source:
            context.wrote(records.count, "Sent a request to a web service")
        return reader.finish(records)

    def _for_each(self, context: Context) -> Iterator[tuple[Record, MemoryKeys]]:
        """A fault that may be the server's is blamed on the record only while other records get through."""
        assert self.source
        doubts: list[StepError] = []
        any_passed = False
        if self.writes:
            context.count(0)
        if context.limit and context.source(self.source).count > DRY_RUN_CALLS * (self.batch or 1):
            context.result.partial = True
        for batch in islice(context.batches(self.source, self.batch or 1), context.limit and DRY_RUN_CALLS):
            memory_keys = () if self.batch else batch.memory_keys(0)
            try:
                count = yield from self._for_one(context, batch, memory_keys)
            except refusals.PartlyRefused as refusal:
                yield from ((record, ()) for record in refusal.accepted)
                context.wrote(len(batch) - len(refusal.errors), SENT)
                for index, fault in refusal.errors.items():
                    context.reject(batch, index, fault)
                doubts, any_passed = [], True
            except RecordError as error:
                if isinstance(error, Doubtful):
                    doubts.append(error)
                if not self.sets_aside or len(doubts) == MAX_DOUBTS:
                    raise error.within(_place(batch)) from None
                for index in range(len(batch)):
                    context.reject(batch, index, error)
            except StepError as error:
                raise error.within(_place(batch)) from None
            else:
                doubts, any_passed = [], True
                if self.keep_fields and not count and self._keeps_unmatched(context, batch):
                    yield batch.records()[0], memory_keys
        if doubts and not any_passed:
            raise doubts[0].within("No call succeeded")

    def _for_one(
        self, context: Context, batch: Batch, memory_keys: MemoryKeys
    ) -> Generator[tuple[Record, MemoryKeys], None, int]:
        """Returns how many records came back."""
        rows = batch.records()
        call = self._call(context.having(rows=rows), rows) if self.batch else self._call(context.having(batch), rows[0])
        replies, count = self._exchange(context, call, len(rows) if self.batch and self.writes else 0), 0
        if self.writes:  # it is sent, whatever becomes of the reply
            replies = iter(list(replies))
            context.wrote(len(batch), SENT)
        for record in replies:
            count += 1
            yield merged(rows[0], record, self.if_different) if self.keep_fields else record, memory_keys
        return count

    def _keeps_unmatched(self, context: Context, one: Batch) -> bool:
        """Only a GET or a POST can be a search. Any other call has done its work, whatever came back."""
        if self.method not in ("GET", "POST") and not self.if_missing:
            return True
        fault = RecordError(f"The service found nothing for it. {SETTING}")
        return handle_unmatched(context, self.if_missing, one, [0], lambda _: fault)

    def _exchange(self, context: Context, call: Call, batch_size: int = 0) -> Iterator[Record]:
        fetch = partial(self._fetch, context, batch_size)
        may_list = self.method in ("GET", "POST") and not batch_size
        if self.paging:
            listing = ListReader(call, fetch, context.control, context.limit and DRY_RUN_PAGES)
            pages = listing.read(self.paging)
            if context.limit:  # a dry run stops taking records when it has enough, and must have met every refusal
                pages = iter(list(pages))
                context.result.partial |= listing.stopped_early
        else:
            page = fetch(call)
            if may_list:
                check_is_whole(page, by_count=not self.writes or bool(self.records))
            pages = iter([page.rows])
        inner_lists = InnerLists(partial(self._get, context, call), self.allow_cut_lists)
        for rows in chain.from_iterable(page.parts() for page in pages):
            if may_list and (not self.writes or self._may_search):
                inner_lists.complete(rows)
            yield from rows.records

    def _fetch(self, context: Context, batch_size: int, call: Call) -> ReplyPage:
        web: Web = context.connect(self.connection)
        reply = web.call(call, context.control)
        page = page_of(reply, call, self.format, self.records.strip(), context.state["reader"])
        if page.reply.had_secrets and (not self.writes or self._may_search):
            require_data_intact(list(page.records))
        if not self.succeeded_if:
            refusals.check_usual_signs(page, call, batch_size, is_paged=bool(self.paging))
        elif not (self.succeeded_if.is_fixed and self.succeeded_if.value(context)):
            refusals.check_results(page.records, self._passed(context, page.records), call, batch_size)
        return page

    def _passed(self, context: Context, results: Sequence[Record]) -> Column:
        assert self.succeeded_if
        try:
            parts = map(Objects, filter(None, parts_of(results)))
            return [passed for part in parts for passed in self.succeeded_if.column(context, part)]
        except StepError as error:  # no record's fault, and it may have been taken
            raise error.as_step_error().within("“Succeeded if” does not fit the reply") from None

    def _get(self, context: Context, first: Call, link: str) -> Any:
        web: Web = context.connect(self.connection)
        try:
            return web.call(replace(first, method="GET", body=b"", link=link), context.control).json()
        except StepError as error:
            raise error.as_step_error().within("The rest of a list within a record") from None

    def _call(self, context: Context, subject: Record | list[Record] | None = None) -> Call:
        path = requests.path_of(self.path, context)
        values = requests.query_values(self.query, context, self.path.source)
        if self.method == "DELETE" and any(is_empty(values[name]) and each.uses for name, each in self.query.items()):
            raise RecordError("A value in the query is empty, so the DELETE might match everything.")
        query = requests.query_of(values)
        headers = requests.headers_of(self.headers, context)
        stated = next((text for name, text in headers.items() if name.lower() == "content-type"), "")
        body = ""
        if self.body:
            body, headers["Content-Type"] = requests.body_of(self.body, context, stated)
        elif subject is not None and self.method in ("POST", "PUT", "PATCH"):
            body, headers["Content-Type"] = requests.whole_body(subject, stated)
        context.trace({"method": self.method, "path": path, "query": query, "body": body})
        return Call(self.method, path, query, headers, body.encode(), self.timeout, self.safe_to_repeat)


def _batches(replies: Iterator[tuple[Record, MemoryKeys]]) -> Iterator[Batch]:
    for some in portions(replies):
        records, memory_keys = zip(*some, strict=True)
        yield Objects(records, Origins(memory_keys=memory_keys))


def _place(batch: Batch) -> str:
    return batch.place(0) + (f" and the {len(batch) - 1:,} after it" if len(batch) > 1 else "")
