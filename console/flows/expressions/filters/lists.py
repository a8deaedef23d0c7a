"""Filters for lists. Where one takes `attribute`, it works on that field of a list of records."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from console.flows.errors import MissingField, MissingPart, RecordError
from console.flows.expressions.decimal_marks import Respell
from console.flows.expressions.durations import Duration, not_a_value
from console.flows.expressions.library import FILTERS
from console.flows.expressions.limits import bounded, check_size
from console.flows.expressions.operators import holds
from console.flows.records.batches import Column, Objects
from console.flows.records.listings import RecordListing
from console.flows.records.numbers import EXACT, Number, divide
from console.flows.records.ordering import in_order, kinds_of, mixed_kinds, ordered, sizes
from console.flows.records.values import NUMBERS, as_text, is_empty, key_texts, kind_of, shown, types_in

MIN_INDEXED = 20  # a shorter list is searched as quickly without an index


def _check_records(items: list[Any]) -> None:
    if types_in(items) - {dict}:
        raise RecordError("Only a list of records or objects has fields.")


def _values(items: list[Any], attribute: str | None) -> Column:
    if attribute is None or not items:
        return items
    _check_records(items)
    try:
        return Objects(items).named(attribute)
    except MissingField as error:
        raise MissingPart(error.message) from None


def _filled(items: list[Any], attribute: str | None) -> list[Any]:
    return [value for value in _values(items, attribute) if not is_empty(value)]


def check_numbers(values: Column) -> None:
    if not types_in(values) <= NUMBERS:
        other = next(value for value in values if type(value) not in NUMBERS)
        start, end = f"Only numbers can be added up, not {kind_of(other)}", "Convert it with | number first."
        raise RecordError(f"{start}. {end}", detail=f"{start} ({shown(other)}). {end}")


def total(values: Column) -> Number:
    check_numbers(values)
    return sum(values) if types_in(values) <= {int} else reduce(EXACT.add, values)


def _extreme(choose: Callable[..., int], values: list[Any], respell: Respell) -> Any:
    keys = sizes(respell(values))
    try:
        return values[choose(range(len(keys)), key=keys.__getitem__)] if values else None
    except TypeError:
        raise mixed_kinds(f"“{choose.__name__}”") from None


@FILTERS.add("length count", '"Acme" | length', sees_empty=True)
def length(value: Any) -> int:
    """How many items a list has, or characters a text."""
    if type(value) is dict:
        raise RecordError(
            "“length” needs a list or text, not one object. For what may stand once or repeat, as an XML element may, "
            "write | list | length."
        )
    return len(value if type(value) is list else as_text(value))


@FILTERS.add("join", 'orders.records | join(", ", attribute="name")', grows=True)
def join(items: list[Any], separator: str = "", attribute: str | None = None) -> str:
    """The items as one text."""
    texts = bounded(map(as_text, _values(items, attribute)))
    check_size(len(separator) * len(texts))
    return separator.join(texts)


@FILTERS.add("map field", 'orders.records | map(attribute="name")')
def field(items: list[Any], attribute: str) -> list[Any]:
    """A list of one field of each record."""
    return list(_values(items, attribute))


def _where_by_index(lists: Column, attributes: Column, values: Column) -> Column | None:
    if types_in(lists) != {list} or types_in(attributes) != {str}:
        return None
    listings = {id(items): RecordListing.of(items) for items in lists if len(items) >= MIN_INDEXED}

    def find(items: list[Any], attribute: str, value: Any) -> list[Any]:
        found = listings[id(items)].matching(attribute, value, _values) if id(items) in listings else None
        return where(items, attribute, value) if found is None else found

    return list(map(find, lists, attributes, values))


@FILTERS.add("where", 'orders.records | where("name", "Acme") | length', bulk=_where_by_index)
def where(items: list[Any], attribute: str, value: Any) -> list[Any]:
    """The records in which that field equals `value`."""
    return [item for item, own in zip(items, _values(items, attribute), strict=True) if holds("eq", own, value)]


@FILTERS.add("with_field", 'orders.records | with_field("kind", "order") | map("kind")', grows=True)
def with_field(items: list[Any], name: str, value: Any) -> list[Any]:
    """The records, with that field added in front where they lack it."""
    _check_records(items)
    if type(value) is Duration:
        raise not_a_value()
    return [{name: value} | item for item in items]


@FILTERS.add("list", "[1, 2] | list", sees_empty=True)
def as_list(value: Any) -> list[Any]:
    """A list as it is, and any other value as a list of one."""
    return value if type(value) is list else [] if is_empty(value) else [value]


@FILTERS.add("first", "[3, 1] | first")
def first(items: list[Any]) -> Any:
    """The first item."""
    return items[0] if items else None


@FILTERS.add("last", "[3, 1] | last")
def last(items: list[Any]) -> Any:
    """The last item."""
    return items[-1] if items else None


@FILTERS.add("compact", '["a", "", none] | compact')
def compact(items: list[Any]) -> list[Any]:
    """Without the empty items."""
    return _filled(items, None)


@FILTERS.add("unique", "[1, 2, 1.0] | unique")
def unique(items: list[Any], attribute: str | None = None) -> list[Any]:
    """Without repeats."""
    firsts: dict[str, Any] = {}
    for key, item in zip(key_texts(_values(items, attribute)), items, strict=True):
        firsts.setdefault(key, item)
    return list(firsts.values())


@FILTERS.add("sort", "[3, 1, 2] | sort")
def sort(items: list[Any], reverse: bool = False, attribute: str | None = None, respell: Respell = list) -> list[Any]:
    """In order: numerals by size, then other text, and empty items last."""
    values = _values(items, attribute)
    if len(kinds_of(values)) > 1:
        raise RecordError("Values of different kinds can't be put in order.")
    return [items[at] for at in in_order(ordered(respell(values)), range(len(values)), descending=reverse)]


@FILTERS.add("reverse", "[3, 1, 2] | reverse")
def reverse(items: list[Any]) -> list[Any]:
    """Back to front."""
    return items[::-1]


@FILTERS.add("sum", 'orders.records | sum(attribute="amount")')
def add_up(items: list[Any], attribute: str | None = None) -> Number:
    """The total."""
    return total(_filled(items, attribute))


@FILTERS.add("average", "[1, 2, none] | average")
def average(items: list[Any], attribute: str | None = None) -> Number | None:
    """The mean of the values that are not empty."""
    values = _filled(items, attribute)
    return divide(total(values), len(values)) if values else None


@FILTERS.add("min", 'orders.records | min(attribute="amount")')
def least(items: list[Any], attribute: str | None = None, respell: Respell = list) -> Any:
    """The least value."""
    return _extreme(min, _filled(items, attribute), respell)


@FILTERS.add("max", 'orders.records | max(attribute="amount")')
def greatest(items: list[Any], attribute: str | None = None, respell: Respell = list) -> Any:
    """The greatest value."""
    return _extreme(max, _filled(items, attribute), respell)
