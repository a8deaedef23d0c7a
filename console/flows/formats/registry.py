"""Finds the formats, gives their options to the steps, and picks the one for a file."""

import pkgutil
import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import import_module
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, create_model

from console.flows import formats
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import Kind, form_of, setting
from console.flows.formats.base import Format, ReadOptions
from console.flows.records.batches import Batch
from console.flows.records.store import Records

M = TypeVar("M", bound=BaseModel)
AnyFormat = Format[Any, Any]


def _discover() -> dict[str, AnyFormat]:
    modules = [import_module(each.name) for each in pkgutil.iter_modules(formats.__path__, f"{formats.__name__}.")]
    return dict(sorted((module.FORMAT.name, module.FORMAT) for module in modules if hasattr(module, "FORMAT")))


FORMATS = _discover()
LABELS = {name: format.label for name, format in FORMATS.items()}
ENDINGS = " or ".join(", ".join(f".{name}" for name in FORMATS).rsplit(", ", 1))
UNKNOWN = f"The name does not end in {ENDINGS}, so its format is not known."
_BY_EXTENSION = {each.lstrip("."): format for format in FORMATS.values() for each in (format.name, *format.extensions)}

if TYPE_CHECKING:
    FormatName = str
    ReplyFormat = str
else:
    FormatName = Literal[*FORMATS]
    ReplyFormat = Literal["json", *(name for name, format in FORMATS.items() if format.is_text)]

ChosenFormat = Annotated[
    FormatName | None,
    setting(
        Kind.CHOICE,
        "Format",
        "Needed only if the end of the name doesn't tell.",
        advanced=True,
        labels={"": "As the name says", **LABELS},
    ),
]

# Endings that tell a file's receiver to expect what no format here writes.
_MISLEADING = {
    "an encrypted or signed file": re.compile(rf"\.(pgp|gpg|age|enc|aes|p7[ms]|({'|'.join(_BY_EXTENSION)}|dat)\.asc)$"),
    "a compressed file": re.compile(r"\.(zipx?|gz|gzip|tgz|tar|bz2|xz|7z|rar|zst|lz4|z)$"),
    "another kind of workbook": re.compile(r"\.(xls[mb]?|ods)$"),
    "another kind of file": re.compile(r"\.(pdf|docx?|odt|parquet|avro|orc|dbf|mdb|accdb|sqlite)$"),
}


def with_options(
    models: Collection[type[BaseModel]], *, first: str = "", without: Collection[str] = ()
) -> Callable[[type[M]], type[M]]:
    """Adds formats' options to a model's fields, unless it has its own of that name. `first` names some, in order."""
    ranks = {name: rank for rank, name in enumerate(first.split())}
    declared: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    for model in models:
        for field in form_of(model):
            if declared.setdefault(field.attribute, field) != field:
                raise TypeError(f"Two formats declare the option {field.attribute}. Rename one, or share a base class.")
            info = model.model_fields[field.attribute]
            fields[field.attribute] = info.annotation, info

    def extend(model: type[M]) -> type[M]:
        names = sorted(fields, key=lambda name: ranks.get(name, len(ranks)))
        added = {name: fields[name] for name in names if name not in model.model_fields and name not in without}
        return create_model(model.__name__, __base__=model, __module__=model.__module__, **added)

    return extend


class FormatReader:
    """Reads one step's files or replies, each with its format's share of the step's values."""

    def __init__(self, context: Context, values: Mapping[str, Any]) -> None:
        self._context, self._values = context, values
        self._options: dict[str, ReadOptions] = {}

    def read(self, format: AnyFormat, file: IO[bytes], **callbacks: Any) -> Iterator[Batch]:
        """`callbacks` are this file's `tell` and `reject`."""
        if format.name not in self._options:
            self._options[format.name] = format.read_options.of(self._values).start(self._context)
        if self._context.limit and "tell" in callbacks:
            callbacks["hint"] = callbacks["tell"]
        return format.read(file, self._options[format.name].model_copy(update=callbacks))

    def finish(self, records: Records) -> Records:
        for options in self._options.values():
            records = options.finish(records, self._context)
        return records


def format_of(name: str, chosen: str | None = None) -> AnyFormat | None:
    return _BY_EXTENSION.get(chosen or posixpath.splitext(name)[1][1:].lower())


def format_to_write(name: str, chosen: str | None = None) -> AnyFormat:
    """Refuses a name that would pass the file off as something that it is not."""
    name = name.lower().rstrip(". ")
    for kind, ending in _MISLEADING.items():
        if ending.search(name) and name.rpartition(".")[2] not in FORMATS:
            raise StepError(f"The name is that of {kind}, which Tickwell does not write. End it in {ENDINGS}.")
    if not (format := format_of(name, chosen)):
        raise StepError(UNKNOWN)
    if (named := format_of(name) or format) is not format and not (named.is_text and format.is_text):
        raise StepError("The name is that of another format than the one that is chosen. Make the two agree.")
    return format


def name_fault(template: str, chosen: str | None = None) -> str:
    """What is wrong with the name of a file to write, as far as can be seen before its expressions are worked out."""
    try:
        if not template.strip().endswith("}}"):
            format_to_write(template.strip(), chosen)
    except StepError as error:
        return error.message
    return ""
