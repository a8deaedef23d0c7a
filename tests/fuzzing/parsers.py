"""Each parser of ours, with a maker of its input."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from console.common.errors import Invalid
from console.flows.errors import StepError
from console.flows.formats.base import Unreadable
from tests.fuzzing import documents, languages


class Parser(NamedTuple):
    invent: Callable
    read: Callable

    def case(self, seed):
        return self.invent(Random(seed))

    def accepts(self, case):
        """Raises whatever is not one of our own refusals."""
        try:
            self.read(**case)
        except (Invalid, StepError, Unreadable):
            return False
        return True


PARSERS = {
    "schedules": Parser(documents.schedule, documents.preview_schedule),
    "boomi": Parser(documents.boomi_schedule, documents.read_boomi),
    "expressions": Parser(languages.expression, languages.evaluate),
    "formulas": Parser(languages.formula, languages.evaluate),
    "patterns": Parser(languages.pattern, languages.evaluate),
    "layouts": Parser(documents.layout, documents.use_layout),
    "integrations": Parser(documents.integration_file, documents.compile_file),
}
