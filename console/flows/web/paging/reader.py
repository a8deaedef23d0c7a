"""Reads a whole list, page by page. If it can't get all of it, it fails rather than give a part."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass

from console.common import exactjson
from console.common.wording import quoted
from console.flows.errors import RecordError, StepError
from console.flows.host import Control
from console.flows.records.spill import Spill, SpillRef
from console.flows.web import Call, Doubtful, NothingThere
from console.flows.web.paging.hints import Hint
from console.flows.web.paging.progress import PagingProgress, ShiftDetector, Shifted, list_changed
from console.flows.web.paging.styles import ByPosition, FirstPage, Numbered, Paged, Paging
from console.flows.web.refusals import Refused
from console.flows.web.replies import PageRecords, ReplyPage, UnfitReply

WAITS = (1, 4)  # seconds before each further reading of a list that shifted

_ENDLESS = "The paging would never end, so check its settings against the service's guide."
_NO_PAGING = (
    "Under “Paging”, choose how to get the rest. If this page is all that you want, choose “Only the first page” "
    "(paging: {kind: none})."
)
_ESTIMATE = "Check the paging. If that figure is an estimate or no count, tick “Ignore the total” (ignore_total)."


def check_is_whole(page: ReplyPage, *, by_count: bool) -> None:
    """For a step with no paging: fails if the reply says that there is more."""
    progress = PagingProgress()
    progress.add(page, page.hints())
    if progress.sign_of_more:
        raise _has_more(progress.sign_of_more, _NO_PAGING)
    if by_count and (fault := progress.shortfall(_NO_PAGING)):
        raise fault


@dataclass(slots=True)
class ListReader:
    call: Call
    fetch: Callable[[Call], ReplyPage]
    control: Control
    enough: int | None = None  # pages, in a dry run
    stopped_early: bool = False

    def read(self, paging: Paging) -> Iterator[PageRecords]:
        if isinstance(paging, FirstPage):
            yield self.fetch(self.call).rows
        elif isinstance(paging, ByPosition):
            yield from self._read_until_stable(paging)
        else:
            yield from (page.rows for _, page in self._pages(paging, PagingProgress()))

    @property
    def _only_reads(self) -> bool:
        return not self.call.writes or (self.call.method == "POST" and self.call.safe_to_repeat)

    def _read_until_stable(self, paging: ByPosition) -> Iterator[PageRecords]:
        """Nothing is passed on until all has been read, since a reading may have to be thrown away."""
        waits = list(WAITS) if self._only_reads else []
        while True:
            with closing(Spill()) as spill:
                try:
                    refs = self._read_once(paging, spill)
                except Shifted:
                    if not waits:
                        raise
                else:
                    yield from map(spill.get, refs)
                    return
            self.control.sleep(waits.pop(0))

    def _read_once(self, paging: ByPosition, spill: Spill) -> list[SpillRef]:
        """A record that moves into a page that was read leaves no sign in later ones, even if pages overlap: another
        may have left at the same time. So all but the last are read a second time.
        """
        progress, detector = PagingProgress(), ShiftDetector(self.call.path)
        calls, refs, unsure = list[Call](), list[SpillRef](), list[int]()
        was_last = False  # whether the page before looked like the end of the list
        for call, page in self._pages(paging, progress):
            if paging.check_shifts and progress.has_shrunk:
                raise list_changed("its total fell")
            if calls and (page.listed or not was_last):
                unsure.append(len(calls) - 1)
            was_last = progress.is_short or progress.has_all
            detector.add(page.listed)
            calls.append(call)
            refs.append(spill.put(page.rows))
        if paging.check_shifts and detector.has_repeats:
            raise list_changed("a record came twice", "If ids do repeat in this list, set check_shifts to false.")
        for index in unsure if paging.check_shifts and self._only_reads else ():
            before, now = spill.get(refs[index]).listed, self._page(calls[index], index + 1)
            if detector.is_unchanged(before, now.listed):
                if isinstance(paging, Numbered) and len(now.listed) > len(before):  # it has filled up since
                    refs[index] = spill.put(now.rows)
            elif progress.filled_pages == 1 and not self._page(calls[1], 2).listed:  # one page has no gaps
                refs[0] = spill.put(now.rows)
            else:
                raise list_changed(f"page {index + 1:,} held other records when it was read again")
        return refs

    def _pages(self, paging: Paged, progress: PagingProgress) -> Iterator[tuple[Call, ReplyPage]]:
        call = paging.first(self.call)
        asked, received = {_place(call)}, set()
        ends: list[ReplyPage] = []
        for number in range(1, paging.most_pages + 1):
            # Past its end, a service may refuse the call or give its last page again.
            is_past_end = isinstance(paging, ByPosition) and progress.seems_finished
            try:
                page = self.fetch(call)
            except StepError as error:
                if is_past_end and _is_no_such_page(error, progress):
                    break
                raise _on_page(error, number) from None
            fingerprint = page.listed and hash(tuple(map(hash, map(exactjson.encode, page.listed))))
            if fingerprint and fingerprint in received:
                if is_past_end:
                    break
                raise Shifted(f"Page {number:,} repeats an earlier page. {_ENDLESS}")
            if fingerprint:
                received.add(fingerprint)
            if page.listed:
                ends[1:] = [page]
            progress.add(page, paging.hints(page))
            following = paging.following(call, page, progress)
            yield call, page
            if not following or (following == call and not page.listed):  # a feed stays at its end
                break
            if _place(call := following) in asked:
                raise StepError(f"Page {number:,} leads back to a page that was already read. {_ENDLESS}")
            if number == self.enough:
                self.stopped_early = True
                return self._check_start(paging, ends, progress)
            asked.add(_place(call))
        else:
            raise StepError(
                f"There are more than {paging.most_pages:,} pages. Ask for larger ones, or raise “Most pages”."
            )
        self._check_start(paging, ends, progress)
        return _check_end(paging, progress)

    def _check_start(self, paging: Paged, ends: list[ReplyPage], progress: PagingProgress) -> None:
        """A service that counts from 1 answers for page 0 with a refusal, nothing, or its first or last page."""
        if not (isinstance(paging, Numbered) and paging.start is None and self._only_reads):
            return
        if progress.totals and progress.has_all and progress.filled_pages > 1:
            return
        try:
            records = self.fetch(paging.page_zero(self.call)).listed
        except (RecordError, UnfitReply):
            return
        if records and not any(record in end.listed for end in ends for record in records):
            detector = ShiftDetector(self.call.path)
            detector.add(records)
            if not any(len(end.listed) == len(records) and detector.is_unchanged(records, end.listed) for end in ends):
                raise StepError("The service has a page 0, whose records would be missed. Set “First page” to 0.")

    def _page(self, call: Call, number: int) -> ReplyPage:
        try:
            return self.fetch(call)
        except StepError as error:
            raise _on_page(error, number) from None


def _check_end(paging: Paged, progress: PagingProgress) -> None:
    hints, by_position = progress.hints, isinstance(paging, ByPosition)
    if by_position and hints.says_more and progress.pages > progress.filled_pages:
        raise Shifted(f"Page {progress.pages:,} is empty, though the service says that there are more records.")
    is_first = not by_position and progress.pages == 1 and progress.records  # later pages show that the paging works
    if progress.sign_of_more and (hints.says_more or is_first):
        raise _has_more(progress.sign_of_more, "The step's paging does not lead to them. Check it.")
    if fault := progress.shortfall(_ESTIMATE, by_position=by_position):
        raise Shifted(fault.message, detail=fault.detail) if by_position else fault


def _has_more(hint: Hint, advice: str) -> StepError:
    return StepError(f"The service has more pages, as it says at {quoted(hint.place)}. {advice}")


def _is_no_such_page(error: StepError, progress: PagingProgress) -> bool:
    """Unless the count is met, a plain refusal may be a limit on how far a list can be read."""
    is_refusal = isinstance(error, RecordError) and not isinstance(error, Doubtful | Refused)
    return isinstance(error, NothingThere) or (is_refusal and progress.has_all)


def _place(call: Call) -> int:
    return hash(call.link or str(call.query))


def _on_page(error: StepError, number: int) -> StepError:
    if number == 1:
        return error
    if isinstance(error, RecordError):  # too late to set the record aside: its first pages may have been passed on
        error = error.as_step_error()
    return error.within(f"Page {number:,}")
