"""How the records of a step that writes to a table fit that table, and the fixes that take one click."""

from functools import cached_property

from console.common.errors import Invalid
from console.connections import catalog
from console.integrations.designer import arranging
from console.integrations.designer.naming import free_name
from console.integrations.designer.step_paths import StepPath
from console.pages.designer.controls.mapping import Mapper
from console.pages.designer.controls.parts import Fieldset, store
from console.pages.designer.suggestions import Suggestions

NAMED = 8


class TableFit:
    def __init__(self, offers: Suggestions) -> None:
        self.offers, self.draft, self.place = offers, offers.draft, offers.place

    @cached_property
    def table(self) -> catalog.TableDescription:
        return self.offers.table(self.place)

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {name.strip().casefold(): name for name in self.offers.field_names(self.place.source)}

    @property
    def strays(self) -> list[str]:
        """The fields for which the table has no column."""
        columns = {name.casefold() for name in self.table.names} if self._fields else set()
        return [name for folded, name in self._fields.items() if columns and folded not in columns]

    @property
    def misfit(self) -> str:
        if not (strays := self.strays):
            return ""
        return f"The table has no column called {', '.join(strays[:NAMED])}{' and more' if strays[NAMED:] else ''}."

    @property
    def missing_key(self) -> list[str]:
        """The fields that fill the table's primary key, if the step has no key and so fails on a row that is there."""
        key = [self._fields.get(name.casefold(), "") for name in self.table.primary_key]
        return key if all(key) and not self.place.step.get("key") else []

    def use_key(self) -> StepPath:
        if not self.missing_key:
            raise Invalid("The step or its table has changed. Reload the page.")
        self.place.step["key"] = self.missing_key
        self.draft.save()
        return self.draft.holding(self.place.step)

    def add_map(self) -> StepPath:
        """Puts a map in front of the step, with a row for each column whose name matches a field's."""
        if not self.strays:
            raise Invalid("The step or its table has changed. Reload the page.")
        step = {"id": free_name("map", self.draft.step_names), "type": "map", "from": self.place.source}
        arranging.redirect([self.place], step["from"], step["id"])
        added = arranging.insert(self.draft, self.place.path, step)
        fieldset = Fieldset(added.model, "step", Suggestions(self.draft, added))
        fieldset.load(step)
        mapper = next(control for control in fieldset.controls if isinstance(control, Mapper))
        mapper.match_by_name()
        store(step, mapper)
        self.draft.save()
        return self.draft.holding(step)
