from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import chain
from typing import Any, ClassVar, Literal

from console.common import half_characters
from console.flows.context import Context
from console.flows.errors import Fate, RecordError, StepError
from console.flows.execution.unmatched import SETTING, handle_unmatched
from console.flows.expressions.decimal_marks import SOURCE_OF_ROWS
from console.flows.formats.registry import FormatReader
from console.flows.records.batches import Batch, Column, Objects, Origins, batched
from console.flows.records.portions import portions
from console.flows.records.store import Records, records_of
from console.flows.records.values import Record, is_empty
from console.flows.redaction import require_data_intact
from console.flows.step import Category
from console.flows.templates import Template, values_of
from console.flows.web import Call, Reply, Unavailable, Web, WriteState, refusals, requests
from console.flows.web.logged_calls import LoggedCalls, call_once
from console.flows.web.long_lists import parts_of
from console.flows.web.outlines import OutlineLine, outline
from console.flows.web.paging.inner_lists import InnerLists
from console.flows.web.paging.reader import ListReader, check_is_whole
from console.flows.web.paging.styles import FirstPage
from console.flows.web.record_calls import MAX_DOUBTS, RecordCalls, leaves_doubt
from console.flows.web.replies import ReplyPage, page_of
from console.flows.web.settings import HttpSettings
from console.flows.web.uploads import Uploads
from console.flows.web.vendors import PRESETS

DRY_RUN_PAGES = 2  # the second shows whether the paging works


class Http(HttpSettings):
    title = "Call a web service"
    summary = "Reads records from a REST API, page by page, or sends records to one."
    icon = "globe"
    group = Category.READ
    gives_records = True
    offers = ("file",)
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = PRESETS

    type: Literal["http"]

    def run(self, context: Context) -> Records:
        reader = context.state["reader"] = self._reader(context, self.records)
        return reader.finish(self._call_for_each(context) if self.source else self._call_once(context))

    def outline(self, context: Context) -> list[OutlineLine]:
        """Makes only the first call, for someone to pick the list in its reply."""
        if self.method != "GET":
            raise StepError(f"A {self.method} may change things, so only a run sends it. This works for a GET.")
        if not self.source:
            call = self._call(context)
        elif batch := next(iter(context.batches(self.source, self.batch or 1)), None):
            call = self.call_for(context, batch)
        else:
            raise StepError("There is no record to make the call for.")
        reply = context.connect(self.connection).call(call, context.control)
        return outline(reply, self.format, lambda at: page_of(reply, call, self.format, at, self._reader(context, at)))

    def _reader(self, context: Context, records: str) -> FormatReader:
        values = vars(self.reading) if self.reading else {}
        return FormatReader(context, values | {"records": records, "tell": context.say})

    def _call_for_each(self, context: Context) -> Records:
        if self.writes:
            context.count(0)
        with closing((LoggedCalls if self.target else RecordCalls)(self, context)) as calls:
            return context.collect(self._batches(calls.results()))

    def _batches(self, results: Iterator[tuple[Record, Batch, int]]) -> Iterator[Batch]:
        for some in portions((record, self._origin_of(batch, position)) for record, batch, position in results):
            records, origins = zip(*some, strict=True)
            yield Objects(records, Origins(*map(_column, zip(*origins, strict=True))))

    def _origin_of(self, called: Batch, position: int) -> Origins:
        """A record that keeps its fields stays that record for later steps, whatever the service adds to it."""
        if not self.keep_fields:
            return Origins(memory_keys=[() if self.batch else called.memory_keys(0)])
        return called.origins._replace(parts=[f"{''.join(called.origins.parts)}/{position}"])

    def _call_once(self, context: Context) -> Records:
        delivery = WriteState()
        try:
            if self.target:
                records = context.collect(batched(call_once(self, context, partial(self._call, context))))
            else:
                self.trace(context, call := self._call(context)._replace(delivery=delivery))
                records = context.collect(batched(self.records_of(context, call)))
                if self.writes:
                    context.wrote(records.count, "Sent a request to a web service")
        except StepError as error:
            if leaves_doubt(delivery, error):
                context.doubt()
            if not isinstance(error, Unavailable):
                raise
            context.state["failures"] = context.state.get("failures", 0) + 1
            if context.state["failures"] == MAX_DOUBTS:
                raise
            context.reject_whole(error, Fate.NOT_ARRIVED)  # in a loop, the turn's record can be offered again
        context.state["failures"] = 0
        return records

    def call_for(self, context: Context, batch: Batch) -> Call:
        rows = batch.records()
        if not self.batch:
            return self._call(context.having(batch), rows[0])
        return self._call(context.having(None, rows=rows, **{SOURCE_OF_ROWS: records_of(batch)}), rows)

    def address_of(self, call: Call) -> Hashable:
        """Calls with the same one keep their order. POSTs that all go to one place each make a thing of their own."""
        if self.writes and self._path_varies:
            return call.path.partition("?")[0]
        return None if self.method == "POST" and not self._query_varies else (call.path, str(call.query))

    @cached_property
    def _path_varies(self) -> bool:
        return self._varies([self.path]) and "{{" in self.path.source.partition("?")[0]

    @cached_property
    def _query_varies(self) -> bool:
        return self._varies([self.path, *self.query.values()])

    def _varies(self, templates: Iterable[Template]) -> bool:
        return any(path[0] in self.record_names for template in templates for path in template.uses)

    def first_page(self, call: Call) -> Call:
        return call if self.paging is None or isinstance(self.paging, FirstPage) else self.paging.first(call)

    def trace(self, context: Context, call: Call) -> None:
        body = call.uploads.outline_of(call.body.decode()) if call.uploads else call.body.decode()
        context.trace({"method": call.method, "path": call.path, "query": call.query, "body": body})

    def keeps_unmatched(self, context: Context, one: Batch) -> bool:
        """Only a GET or a POST can be a search. Any other call has done its work, whatever came back."""
        if self.method not in ("GET", "POST") and not self.if_missing:
            return True
        fault = RecordError(f"The service found nothing for it. {SETTING}")
        return handle_unmatched(context, self.if_missing, one, [0], lambda _: fault)

    def records_of(
        self, context: Context, call: Call, reply: Reply | None = None, batch_size: int = 0
    ) -> Iterator[Record]:
        """Makes the call, and those for further pages. `reply` is that to the first, if it has been made."""
        if self.download:
            yield self._keep(context, reply or context.connect(self.connection).call(call, context.control))
            return
        in_hand = [reply] if reply else []

        def fetch(call: Call) -> ReplyPage:
            web: Web = context.connect(self.connection)
            return self._page(context, call, in_hand.pop() if in_hand else web.call(call, context.control), batch_size)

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

    def _keep(self, context: Context, reply: Reply) -> Record:
        if not (file := reply.file):
            raise StepError("The service answered with no file.")
        context.offer(file=file)
        return {"name": file.name, "size": file.size, "media_type": file.media_type}

    def _page(self, context: Context, call: Call, reply: Reply, batch_size: int) -> ReplyPage:
        if not self.succeeded_if:
            refusals.check_soap_fault(reply)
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
            return web.call(first._replace(method="GET", body=b"", link=link), context.control).json()
        except StepError as error:
            raise error.as_step_error().within("The rest of a list within a record") from None

    def _call(self, context: Context, subject: Record | list[Record] | None = None) -> Call:
        try:
            return self._build_call(context, subject)
        except UnicodeEncodeError:
            raise RecordError(half_characters.CAUSE) from None

    def _build_call(self, context: Context, subject: Record | list[Record] | None) -> Call:
        path = requests.path_of(self.path, context)
        values = requests.query_values(self.query, context, self.path.source)
        if self.method == "DELETE" and any(is_empty(values[name]) and each.uses for name, each in self.query.items()):
            raise RecordError("A value in the query is empty, so the DELETE might match everything.")
        query = requests.query_of(values)
        headers = requests.headers_of(self.headers, context)
        stated = next((text for name, text in headers.items() if name.lower() == "content-type"), "")
        body, uploads = "", Uploads()
        if self.multipart:
            body, headers["Content-Type"] = uploads.multipart(values_of(self.multipart, context))
        elif self.body:
            body, headers["Content-Type"] = requests.body_of(self.body, context, stated, uploads)
        elif subject is not None and self.method in ("POST", "PUT", "PATCH"):
            body, headers["Content-Type"] = requests.whole_body(subject, stated)
        return Call(
            self.method,
            path,
            query,
            headers,
            body.encode(),
            self.timeout,
            self.safe_to_repeat,
            uploads=uploads,
            download=self.download,
        )


def _column(values: Sequence[Sequence[Any]]) -> list[Any]:
    """One part of the origins of several records. Stored ones that joined the run's own may lack it."""
    some = next(filter(None, values), None)
    return [each[0] if each else type(some[0])() for each in values] if some else []
