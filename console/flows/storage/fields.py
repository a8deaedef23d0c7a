"""The fields with which a step names a connection's files and folders."""

import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator

from console.common.errors import Problem
from console.common.validation import Code
from console.flows.errors import StepError
from console.flows.fields import Kind, setting
from console.flows.storage.base import SOURCES
from console.flows.storage.paths import inside
from console.flows.templates import Template


def _subfolder(path: str) -> str:
    """It is fixed, so that the folders of earlier runs are known too, and are not read again."""
    if "{{" in path:
        raise ValueError("This is a folder's name, and can't hold an expression.")
    try:
        return inside(path)
    except StepError as error:
        raise ValueError(error.message) from None


Subfolder = Annotated[str, AfterValidator(_subfolder)]
FileConnection = Annotated[Code, setting(Kind.CONNECTION, "Connection", "Where the files are.", types=SOURCES)]


def with_placeholders(template: Template) -> str:
    """Its text with an x for each expression, for checks that are made before a run."""
    return re.sub(r"(?s)\{\{.*?\}\}", "x", template.source)


def path_problems(**paths: Template) -> Iterator[Problem]:
    """The faults that paths have whatever their expressions give."""
    for field, path in paths.items():
        try:
            inside(with_placeholders(path))
        except StepError as error:
            yield Problem(field, error.message)
