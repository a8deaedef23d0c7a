"""Finds the formats, gives their options to the steps, and picks the one for a file."""

import pkgutil
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from importlib import import_module
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, create_model

from console.common.errors import Problem
from console.flows import formats
from console.flows.context import Context
from console.flows.errors import StepError
from console.flows.fields import FormField, Kind, form_of, setting
from console.flows.formats.base import Format, FormatOptions, ReadOptions
from console.flows.records.batches import Batch
from console.flows.records.store import Records

M = TypeVar("M", bound=BaseModel)
AnyFormat = Format[Any, Any]


def _discover() -> dict[str, AnyFormat]:
    modules = [import_module(each.name) for each in pkgutil.iter_modules(formats.__path__, f"{formats.__name__}.")]
    return dict(sorted((module.FORMAT.name, module.FORMAT) for module in modules if hasattr(module, "FORMAT")))


FORMATS = _discover()
LABELS = {name: format.label for name, format in FORMATS.items()}
_NAMED = {name: format for name, format in FORMATS.items() if format.has_ending}
ENDINGS = " or ".join(", ".join(f".{name}" for name in _NAMED).rsplit(", ", 1))
UNKNOWN = f"The name does not end in {ENDINGS}, so its format is not known."
_BY_EXTENSION = {each.lstrip("."): format for format in _NAMED.values() for each in (format.name, *format.extensions)}
READ_OPTIONS = [format.read_options for format in FORMATS.values()]
WRITE_OPTIONS = [format.write_options for format in FORMATS.values()]
_LAYOUT = {
    "columns",
    "first_line",
    "last_line",
    "skip_first",
    "skip_last",
    "root",
    "record",
    "namespace",
    "xsd",
    "envelope",
    "sheets",
}

if TYPE_CHECKING:
    FormatName = str
    ReplyFormat = str
else:
    FormatName = Literal[*FORMATS]
    ReplyFormat = Literal["json", *(name for name, format in _NAMED.items() if format.is_text)]

ChosenFormat = Annotated[
    FormatName | None,
    setting(
        Kind.CHOICE,
        "Format",
        "Needed for fixed width, or if the end of the name doesn't tell.",
        labels={"": "As the name says", **LABELS},
    ),
]

_LIKE_PGP = re.compile(rf"\.(pgp|gpg|({'|'.join(_BY_EXTENSION)}|dat|zip|gz)\.asc)$")
# Endings that tell a file's receiver to expect what no format here writes.
_MISLEADING = {
    "a file that is encrypted other than by PGP": re.compile(r"\.(age|enc|aes|p7[ms])$"),
    "another kind of archive": re.compile(r"\.(zipx?|gz|gzip|tgz|tar|bz2|xz|7z|rar|zst|lz4|z)$"),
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
        self.skipped: dict[str, dict[str, str]] = {}  # by file, its first_line and last_line

    def read(self, format: AnyFormat, file: IO[bytes], name: str = "", **callbacks: Any) -> Iterator[Batch]:
        """`callbacks` are this file's `tell` and `reject`."""
        if format.name not in self._options:
            self._options[format.name] = format.read_options.of(self._values).start(self._context)
        self.skipped[name] = callbacks["skipped"] = {}
        return format.read(file, self._options[format.name].model_copy(update=callbacks))

    def finish(self, records: Records) -> Records:
        for options in self._options.values():
            records = options.finish(records, self._context)
        records.stated_mark = self._values.get("decimal") or records.stated_mark  # in any format
        return records


def _options_of_others(own: type[FormatOptions], models: Iterable[type[FormatOptions]]) -> list[FormField]:
    """The options that mean nothing in one format, of those that a step has from all formats."""
    fields = {field.attribute: field for model in models for field in form_of(model)}
    return [field for name, field in fields.items() if name not in own.model_fields]


def emphasis_for(own: type[FormatOptions] | None, models: Iterable[type[FormatOptions]]) -> dict[str, bool]:
    """`Step.emphasis`, for a step whose format may be known."""
    if not own:
        return {}
    return {field.attribute: False for field in _options_of_others(own, models)} | dict.fromkeys(own.prominent, True)


def layout_problems(
    own: type[FormatOptions], models: Iterable[type[FormatOptions]], values: Mapping[str, Any]
) -> Iterator[Problem]:
    """The faults of a step's options, once its format is known. A layout for another format is never passed over."""
    yield from own.of(values).problems()
    for field in _options_of_others(own, models):
        if field.attribute in _LAYOUT and values.get(field.attribute):
            yield Problem(field.name, f"“{field.title}” is for another format. Choose that format, or clear this.")


def format_of(name: str, chosen: str | None = None) -> AnyFormat | None:
    return FORMATS.get(chosen) if chosen else _BY_EXTENSION.get(posixpath.splitext(name)[1][1:].lower())


def format_to_write(name: str, chosen: str | None = None) -> AnyFormat:
    """Refuses a name that would pass the file off as something that it is not."""
    name = name.lower().rstrip(". ")
    if _LIKE_PGP.search(name):
        raise StepError("The name is that of an encrypted file. Choose the keys for that (pgp), or rename it.")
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
