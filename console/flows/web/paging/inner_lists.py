"""Lists within records, such as an account's contacts, which services cut short as they do the list itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, compress
from typing import Any

from console.common.wording import quoted
from console.flows.errors import StepError
from console.flows.records.values import Record
from console.flows.web import resolved
from console.flows.web.paging.hints import Hint, hints_in, is_list_of_records, meaning, mentions_paging
from console.flows.web.replies import PageRecords

MAX_PAGES = 10_000
_NESTED = frozenset({list, dict})
_ODATA_LINK = "@odata.nextLink"  # follows the name of its list
_LINKS = ("nextRecordsUrl", "__next")  # stand beside it, at Salesforce and in OData 2


@dataclass(slots=True)
class InnerLists:
    get: Callable[[str], Any]  # the JSON at a link
    allow_cut: bool

    def complete(self, rows: PageRecords) -> None:
        """Adds the rest of each list that has a link to it. The list that is being read is left to paging."""
        skipped = set(map(id, rows.paged))
        outer: Sequence[Record] = []
        level = rows.records
        while level:
            for holder in compress(level, map(_may_be_cut, map(tuple, level))):
                self._complete(holder, partial(_place_of, holder, outer), rows.url, is_paged=id(holder) in skipped)
            outer, level = level, _objects_within(level)

    def _complete(self, holder: Record, place: Callable[[str], str], url: str, *, is_paged: bool) -> None:
        lists = [name for name, held in holder.items() if type(held) is list]
        for name in lists:
            if link := holder.pop(name + _ODATA_LINK, None):
                self._extend(holder[name], link, name, url)
        if is_paged or not lists:
            return
        if len(lists) == 1 and (pointer := next((name for name in _LINKS if holder.get(name)), None)):
            self._extend(holder[lists[0]], holder.pop(pointer), lists[0], url)
            if "done" in holder:
                holder["done"] = True
        if not self.allow_cut and (hint := _says_more(holder, lists)):
            raise StepError(
                f"A list within a record is cut short, as the service says at {quoted(place(hint.place))}. Read it "
                "with a step of its own, or tick “Allow inner lists that are cut short” (allow_cut_lists)."
            )

    def _extend(self, items: list[Any], link: Any, place: str, url: str) -> None:
        followed: set[str] = set()
        while link:
            if type(link) is not str or link in followed or len(followed) == MAX_PAGES:
                raise StepError(f"The links to the rest of {quoted(place)} would never end.")
            followed.add(link)
            data = self.get(url := resolved(url, link))
            data = data.get("d", data) if type(data) is dict else data
            lists = [held for held in data.values() if type(held) is list] if type(data) is dict else []
            if len(lists) != 1:
                raise StepError(f"The link to the rest of {quoted(place)} does not lead to a list.")
            items += lists[0]
            link = next(filter(None, map(data.get, (*_LINKS, _ODATA_LINK))), None)


@lru_cache(maxsize=1024)
def _may_be_cut(names: tuple[str, ...]) -> bool:
    """Whether an object with these fields speaks of paging in words that can mean nothing else."""
    return mentions_paging(names) or any(
        meaning(name, vague=False) or name in ("pageInfo", *_LINKS) or name.endswith(_ODATA_LINK) for name in names
    )


def _objects_within(holders: Sequence[Record]) -> list[Record]:
    inner = [held for held in chain.from_iterable(map(dict.values, holders)) if type(held) in _NESTED]
    return [item for held in inner for item in (held if type(held) is list else (held,)) if type(item) is dict]


def _place_of(holder: Record, outer: Sequence[Record], name: str) -> str:
    """For messages only, since it takes a search."""
    return next((f"{own}.{name}" for each in outer for own, held in each.items() if held is holder), name)


def _says_more(holder: Record, lists: list[str]) -> Hint | None:
    """The hint that an inner list is cut short, if any. Vague names don't count among a record's own fields."""
    hints = hints_in({"": holder}, {})
    if hints.more and hints.says_more:
        is_plain = meaning(hints.more.place.rpartition(".")[2], vague=False)
        return hints.more if is_plain or hints.is_paged else None
    sizes = [len(holder[name]) for name in lists if is_list_of_records(name, holder[name])]
    is_short = hints.is_paged and hints.total and len(sizes) == 1 and hints.total.value > sizes[0]
    return hints.total if is_short else None
