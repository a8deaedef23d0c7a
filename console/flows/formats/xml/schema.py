"""Checks a document against an XSD as it goes by, without holding it, and without fetching anything."""

import re
from functools import lru_cache
from typing import Any

from console.flows.errors import StepError

MAX_SCHEMA_LENGTH = 2_000_000

_CLOSED: dict[str, Any] = {"resolve_entities": False, "load_dtd": False, "no_network": True}
_NAMESPACE = re.compile(r"\{[A-Za-z][^{}\s']*\}(?=[^\W\d])")
_FAULT = re.compile(r"Element '([^']*)'(?:, attribute '([^']*)')?: (.*)", re.DOTALL)
_QUOTING_NO_VALUE = ("SCHEMAV_ELEMENT_CONTENT", "SCHEMAV_CVC_COMPLEX_TYPE_4", "SCHEMAV_CVC_COMPLEX_TYPE_3_2_1")


class _NoTree:
    """A parser's target that asks for nothing, so that nothing is built."""

    def close(self) -> None: ...


class Validator:
    def __init__(self, xsd: str) -> None:
        from lxml import etree  # which is large, and most processes never check a document

        target: Any = _NoTree()
        self._parser: Any = etree.XMLParser(schema=_compiled(xsd), target=target, **_CLOSED)

    def feed(self, text: str | bytes, *, is_last: bool = False) -> None:
        """Raises StepError at the first fault."""
        try:
            self._parser.feed(text)
            if is_last:
                self._parser.close()
        except SyntaxError as error:
            if not self._parser.feed_error_log.filter_from_errors():
                raise StepError("The document can't be checked against the schema.", detail=str(error)) from None
        if (log := self._parser.feed_error_log) and (faults := log.filter_from_errors()):
            raise _worded(faults[0])


def _worded(fault: Any) -> StepError:
    said = _NAMESPACE.sub("", fault.message)[:1000]
    if not (parts := _FAULT.fullmatch(said)):
        return StepError("The document breaks the schema.", detail=f"The document breaks the schema. {said}")
    element, attribute, cause = parts.groups()
    start = f"{f'The attribute “{attribute}” of the' if attribute else 'The'} element “{element}” breaks the schema."
    if fault.type_name == "SCHEMAV_CVC_ELT_1":
        return StepError(f"{start} It has no such top element in this namespace. Check both.")
    cause = re.sub(r"^\[facet '\w+'\] ", "", cause)
    if fault.type_name in _QUOTING_NO_VALUE:
        return StepError(f"{start} {cause}")
    return StepError(start, detail=f"{start} {cause}")


def _compiled(xsd: str) -> Any:
    from lxml import etree

    try:
        top = etree.fromstring(xsd.strip("\ufeff \r\n\t").encode(), etree.XMLParser(encoding="utf-8", **_CLOSED))
        if top.getroottree().docinfo.doctype:  # type: ignore[union-attr]
            raise StepError("The schema has a DOCTYPE, whose entities are not read. Remove it.")
        if any("schemaLocation" in each.attrib for each in top.iter("{*}*")):
            raise StepError("The schema includes or imports another file, which is not fetched. Make it one file.")
        return etree.XMLSchema(top)
    except (etree.LxmlError, ValueError) as error:
        raise StepError(f"This is not the text of a valid XSD file: {_NAMESPACE.sub('', str(error))[:300]}") from None


@lru_cache(maxsize=16)
def schema_fault(xsd: str) -> str:
    try:
        _compiled(xsd)
    except StepError as error:
        return error.message
    return ""
