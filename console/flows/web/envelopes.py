"""What an XML reply holds besides its records, as objects, so that paging can look in it as it does in JSON."""

from typing import Any
from xml.etree.ElementTree import Element, fromstring

from console.flows.records.values import Record


def envelope_of(text: str, records: str) -> tuple[Record, list[str]]:
    """The top element's content, and the names that lead from there to the element that holds the records.

    The text has been read as a file is, so it is sound XML with no entities.
    """
    top, wanted = fromstring(text), records.rpartition(":")[2]
    return _fields(top, wanted), _way_to(top, wanted) or []


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _fields(element: Element, wanted: str) -> Record:
    found: dict[str, list[Any]] = {_name(name): [value] for name, value in element.attrib.items()}
    for child in element if wanted else ():
        if (name := _name(child.tag)) != wanted:
            text = (child.text or "").strip()
            found.setdefault(name, []).append(text or _fields(child, wanted) or None)
    return {name: values if len(values) > 1 else values[0] for name, values in found.items()}


def _way_to(element: Element, wanted: str) -> list[str] | None:
    for child in element:
        if _name(child.tag) == wanted:
            return []
        if (way := _way_to(child, wanted)) is not None:
            return [_name(child.tag), *way]
    return None
