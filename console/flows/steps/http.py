from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator

from console.errors import Problem
from console.flows.batches import BATCH_SIZE, Batch, Objects, Origins, Receipts, batched
from console.flows.context import Context
from console.flows.errors import RecordError, StepError
from console.flows.fields import FieldName, Kind, OnError, SourceId, ask
from console.flows.records import Records
from console.flows.step import Group, Step
from console.flows.templates import Template, Value, values_of
from console.flows.values import Record
from console.flows.web import READING, Call, Doubtful, Web, header_name, path_fault, requests
from console.flows.web.paging import Page, Paging, hints_at_more
from console.flows.web.replies import records_in
from console.flows.web.vendors import PRESETS
from console.validation import Code

TRIAL_CALLS = 5
MOST_DOUBTS = 5  # calls in a row that fail in a way that may be the server's fault

Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"],
    BeforeValidator(lambda method: method.strip().upper() if isinstance(method, str) else method),
]
HeaderName = Annotated[str, AfterValidator(header_name)]


class Http(Step):
    title = "Call a web service"
    summary = "Reads records from a REST API, page by page, or sends records to one."
    icon = "globe"
    group = Group.READ
    gives_records = True
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = PRESETS

    type: Literal["http"]
    connection: Code = ask(Kind.CONNECTION, "Service", "The connection to use.", types=["http"])
    method: Method = ask(Kind.CHOICE, "Method", "GET reads. The others, but for HEAD, change things.", default="GET")
    source: SourceId | None = ask(
        Kind.SOURCE, "Call for each record of", "If empty, there is one call.", default=None, alias="from"
    )
    batch: int | None = ask(
        Kind.NUMBER, "Records in one call", "If given, they are called rows.", default=None, ge=1, le=100_000
    )
    path: Template = ask(
        Kind.TEMPLATE, "Path", "What follows the connection's address.", default=Template(""), per_record=True
    )
    query: dict[FieldName, Value] = ask(Kind.MAPPING, "Query", "The values after the ?.", default={}, per_record=True)
    headers: dict[HeaderName, Template] = ask(
        Kind.MAPPING,
        "Headers",
        "Keys and passwords belong in the connection.",
        default={},
        per_record=True,
        advanced=True,
    )
    body: Value = ask(
        Kind.TEMPLATE, "Body", "If empty, the record or the batch is sent as JSON.", default=Value(""), per_record=True
    )
    records: str = ask(
        Kind.TEXT,
        "Records are at",
        "The list's place in the reply, such as data.items. If empty, the reply.",
        default="",
    )
    paging: Paging | None = ask(Kind.GROUP, "Paging", "How to get the pages after the first.", default=None)
    keep_fields: bool = ask(
        Kind.BOOLEAN, "Keep the record's fields", "Add what comes back to the record.", default=False, advanced=True
    )
    on_error: OnError = "fail"
    timeout: int = ask(Kind.NUMBER, "Timeout", "Seconds for one whole reply.", default=60, ge=1, le=3600, advanced=True)
    safe_to_repeat: bool = ask(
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
    def record_names(self) -> frozenset[str]:
        return frozenset({"rows"}) if self.source and self.batch else super().record_names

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

    def run(self, context: Context) -> Records:
        records = context.collect(
            _batches(self._for_each(context)) if self.source else batched(self._exchange(context))
        )
        if self.writes and not self.source:
            context.wrote(records.count, "Sent a request to a web service")
        return records

    def _for_each(self, context: Context) -> Iterator[tuple[Record, Receipts]]:
        """A fault that may be the server's is blamed on the record only while other records get through."""
        assert self.source
        doubts: list[StepError] = []
        any_passed = False
        if self.writes:
            context.count(0)
        for batch in islice(context.batches(self.source, self.batch or 1), context.limit and TRIAL_CALLS):
            receipts = () if self.batch else batch.receipts(0)
            try:
                yield from ((record, receipts) for record in self._for_one(context, batch))
            except RecordError as error:
                if isinstance(error, Doubtful):
                    doubts.append(error)
                if not self.sets_aside or len(doubts) == MOST_DOUBTS:
                    raise error.within(_place(batch)) from None
                for index in range(len(batch)):
                    context.reject(batch, index, error)
            except StepError as error:
                raise error.within(_place(batch)) from None
            else:
                doubts, any_passed = [], True
        if doubts and not any_passed:
            raise doubts[0].within("No call succeeded")

    def _for_one(self, context: Context, batch: Batch) -> Iterator[Record]:
        rows = batch.records()
        if self.batch:
            yield from self._exchange(context.having(rows=rows), rows)
        else:
            kept = rows[0] if self.keep_fields else {}
            yield from (kept | record for record in self._exchange(context.having(batch), rows[0]))
        if self.writes:
            context.wrote(len(batch), "Sent {records} to a web service")

    def _exchange(self, context: Context, subject: Record | list[Record] | None = None) -> Iterator[Record]:
        call, fetch = self._call(context, subject), partial(self._fetch, context)
        pages = self.paging.pages(call, fetch) if self.paging else [fetch(call)]
        for page in pages:
            yield from page.records
            if self.paging and context.limit is not None:
                return
        if hints_at_more(page.reply):
            if self.paging and not self.writes:
                raise StepError("The service has more pages, which the step's paging does not lead to. Check it.")
            context.say("The service has more pages than this one. To read them all, set the step's paging.")

    def _fetch(self, context: Context, call: Call) -> Page:
        web: Web = context.connect(self.connection)
        reply = web.call(call, context.control)
        return Page(reply, records_in(reply, self.records.strip(), call))

    def _call(self, context: Context, subject: Record | list[Record] | None) -> Call:
        path, query = requests.path_of(self.path, context), requests.query_of(values_of(self.query, context))
        headers = requests.headers_of(self.headers, context)
        stated = next((text for name, text in headers.items() if name.lower() == "content-type"), "")
        body = ""
        if self.body:
            body, headers["Content-Type"] = requests.body_of(self.body, context, stated)
        elif subject is not None and self.method in ("POST", "PUT", "PATCH"):
            body, headers["Content-Type"] = requests.whole_body(subject, stated)
        context.trace({"method": self.method, "path": path, "query": query, "body": body})
        return Call(self.method, path, query, headers, body.encode(), self.timeout, self.safe_to_repeat)


def _batches(replies: Iterator[tuple[Record, Receipts]]) -> Iterator[Batch]:
    while some := list(islice(replies, BATCH_SIZE)):
        records, receipts = zip(*some, strict=True)
        yield Objects(records, Origins(receipts=receipts))


def _place(batch: Batch) -> str:
    return batch.place(0) + (f" and the {len(batch) - 1:,} after it" if len(batch) > 1 else "")
