"""The form of one step."""

from console.common.errors import Invalid
from console.flows.fields import Kind
from console.integrations.designer import queries
from console.integrations.designer.draft import Draft
from console.integrations.designer.field_refs import Pick
from console.integrations.designer.naming import rename_step
from console.integrations.designer.problems import StepProblem
from console.integrations.designer.step_paths import StepPath
from console.pages.designer.controls.base import Posted
from console.pages.designer.controls.mapping import Binds
from console.pages.designer.controls.parts import Fieldset
from console.pages.designer.suggestions import Suggestions
from console.pages.designer.table_fit import TableFit

# These have no need to know the fields of the records that they read.
_BLIND = {Kind.SOURCE, Kind.CONNECTION, Kind.CHOICE, Kind.TEXT, Kind.NUMBER, Kind.BOOLEAN, Kind.TEMPLATE, Kind.TABLE}


class StepForm:
    template = "designer/step.html"

    def __init__(self, draft: Draft, place: StepPath) -> None:
        self.draft, self.place, self.at = draft, place, place.path
        self.offers = Suggestions(draft, place)
        self.fieldset = Fieldset(place.model, "step", self.offers)
        self.fieldset.load(place.step)
        self.title, self.summary, self.icon = place.model.title, place.model.summary, place.model.icon
        self.group = place.group
        self.name = place.id
        self.name_errors: list[str] = []
        self.errors: list[str] = []
        self.is_saved = True
        self._filled = {name for name, value in place.step.items() if value}

    def save(self, posted: Posted) -> None:
        """Saves all that can be. What can't stays on the page, with its cause."""
        self.is_saved = self.fieldset.edit(self.place.step, posted)
        try:
            rename_step(self.draft, self.place, typed := posted.text("name", self.name))
            self.name = self.place.id
        except Invalid as error:
            self.name, self.name_errors, self.is_saved = typed, [error.detail], False
        self.draft.save()

    def show(self, faults: list[StepProblem]) -> None:
        """Puts each problem beside its field. A blank is an error there only when it has just been emptied."""
        self.offers.forget()
        controls = {control.field.name: control for control in self.fieldset.controls}
        lists = {name: control.errors for name, control in controls.items()} | {"id": self.name_errors}
        refused = {name for name, errors in lists.items() if errors}
        for fault in faults:
            if fault.field not in lists:
                self.errors.append(str(fault))
            elif fault.field in refused:
                continue
            elif fault.is_blank and fault.field in controls.keys() - self._filled:
                controls[fault.field].is_awaited = True
            else:
                lists[fault.field].append(fault.message)
        for control in controls.values():
            if isinstance(control, Binds):
                control.ask_for(self.place.given(Kind.SQL))

    @property
    def builds_query(self) -> bool:
        return queries.can_build(self.place) and self.place.given(Kind.CONNECTION) in self.draft.usable

    @property
    def table_fit(self) -> TableFit:
        return TableFit(self.offers)

    @property
    def untried(self) -> list[StepPath]:
        """The sources whose fields the pickers would offer, if Try had found them."""
        sources = [self.offers.row_source(per_record=False)]
        if any(field.kind not in _BLIND for field in self.place.model.form()):
            sources += [self.place.step.get(field.name, "") for field in self.place.fields(Kind.SOURCE)]
        unknown = [
            each for each in sources if each in self.offers.scope.sources and not self.draft.schemas[each].is_complete
        ]
        return [self.draft.by_id[source.partition(".")[0]] for source in unknown[:1]]

    def insertions(self) -> list[tuple[str, dict[str, list[Pick]]]]:
        """The menus that text boxes open: one for fields that are worked out once, and one for each record."""
        uses = {field.per_record for field in self.place.model.form()} | {False}
        return [(str(per_record), self.offers.insertions(per_record)) for per_record in sorted(uses)]
