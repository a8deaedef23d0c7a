"""Where the records stand in an XML document, and what the document must be."""

import codecs
import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, InstanceOf, StringConstraints

from console.common.errors import Problem
from console.flows.context import Context
from console.flows.fields import Kind, setting
from console.flows.formats.base import MAX_DEPTH, FormatOptions, Names
from console.flows.formats.text import NestedReadOptions
from console.flows.formats.xml.lists import ListTracker
from console.flows.formats.xml.schema import MAX_SCHEMA_LENGTH, schema_fault
from console.flows.records.store import Records

LETTER = "A-Za-z_À-ÖØ-öø-ıΑ-ΡΣ-Ωα-ωА-я一-龥"  # those that every edition of XML allows in a name
NAME = rf"[{LETTER}][{LETTER}0-9.-]*"


def _path(text: str) -> str:
    names = [name.strip(" <>") for name in text.strip(" /").split("/")]
    if any(names) and not all(re.fullmatch(f"({NAME}:)?{NAME}", name) for name in names):
        raise ValueError("Give an element's name, which has no spaces, or several with / between them.")
    if len(names) > MAX_DEPTH // 4:
        raise ValueError(f"This can name at most {MAX_DEPTH // 4} elements.")
    return "/".join(names)


ElementPath = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_path)]


def official(encoding: str) -> str:
    name = codecs.lookup(encoding).name.upper().removesuffix("-SIG")
    return name.replace("CP125", "windows-125").replace("ISO8859", "ISO-8859")


class XmlOptions(FormatOptions):
    root: ElementPath = setting(
        Kind.TEXT, "Top element", "For XML. If empty, any is read, and `records` is written.", default="", advanced=True
    )
    record: ElementPath = setting(
        Kind.TEXT,
        "Element of a record",
        "Or the way down to it, such as Body/Orders/Order. A field @Ccy is then an attribute, and #text the text.",
        default="",
        advanced=True,
    )
    namespace: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\s\x00-\x1f]*$")] = setting(
        Kind.TEXT, "Namespace", "For XML, that of the top element.", default="", max_length=2000, advanced=True
    )
    xsd: str = setting(
        Kind.TEXT,
        "Schema",
        "The text of an XSD file. A document that breaks it is refused whole.",
        alias="schema",
        default="",
        max_length=MAX_SCHEMA_LENGTH,
        multiline=True,
        advanced=True,
    )

    def problems(self) -> Iterator[Problem]:
        if self.xsd and (fault := schema_fault(self.xsd)):
            yield Problem("schema", fault)


class XmlReadOptions(XmlOptions, NestedReadOptions):
    prominent: ClassVar = ("record",)

    lists: Names = setting(
        Kind.NAMES, "Lists", "For XML, elements that are lists even when they stand once.", default=[], advanced=True
    )
    tracker: InstanceOf[ListTracker] = Field(default_factory=ListTracker)

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.record and self.path:
            yield Problem("records", "The element of a record is named already. Leave this empty.")

    def start(self, context: Context) -> Self:
        tracker = ListTracker(self.lists, context.flow.indexed_fields(context.step_id))
        return self.model_copy(update={"tracker": tracker})

    def finish(self, records: Records, context: Context) -> Records:
        return self.tracker.finish(records, context)
