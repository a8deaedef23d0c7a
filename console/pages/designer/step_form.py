"""The form of one step."""

from console.common.errors import Invalid
from console.flows.fields import Kind
from console.integrations.designer import queries
from console.integrations.designer.draft import Draft
from console.integrations.designer.file_names import follow_format
from console.integrations.designer.naming import rename_step
from console.integrations.designer.problems import StepProblem
from console.integrations.designer.step_tree import StepNode
from console.pages.designer.controls.base import Posted
from console.pages.designer.controls.fieldset import Fieldset
from console.pages.designer.controls.mapping import Binds
from console.pages.designer.suggestions import Options, Suggestions
from console.pages.designer.table_fit import TableFit

# A step with only these kinds of field has no picker for the fields of its source.
_PICKERLESS = {
    Kind.SOURCE,
    Kind.SOURCES,
    Kind.FILES,
    Kind.CONNECTION,
    Kind.CHOICE,
    Kind.TEXT,
    Kind.NUMBER,
    Kind.BOOLEAN,
    Kind.TEMPLATE,
    Kind.TABLE,
}


class StepForm:
    template = "designer/step.html"

    def __init__(self, draft: Draft, node: StepNode) -> None:
        self.draft, self.node, self.at = draft, node, node.path
        self.suggestions = Suggestions(draft, node)
        self.fieldset = Fieldset(node.model, "step", self.suggestions)
        self.fieldset.load(node.step)
        self.summary, self.name = node.model.summary, node.name
        self.name_errors: list[str] = []
        self.errors: list[str] = []
        self.is_saved = True
        self._filled = {name for name, value in node.step.items() if value}

    def save(self, posted: Posted) -> None:
        """Saves each field that can be stored. The others stay on the page, with their errors."""
        before = dict(step := self.node.step)
        self.is_saved = self.fieldset.edit(step, posted)
        if self.is_saved and step["type"] == "write_file":
            follow_format(step, before)
            for control in self.fieldset.controls:
                if control.field.name in ("format", "path"):
                    control.load(step.get(control.field.name))
        try:
            rename_step(self.draft, self.node, typed := posted.text("name", self.name))
            self.name = self.node.name
        except Invalid as error:
            self.name, self.name_errors, self.is_saved = typed, [error.detail], False
        self.draft.save()

    def show(self, faults: list[StepProblem]) -> None:
        """Puts each problem beside its field. A blank is an error there only when it has just been emptied."""
        self.suggestions.clear_cache()
        controls = {control.field.name: control for control in self.fieldset.controls}
        lists = {name: control.errors for name, control in controls.items()} | {"name": self.name_errors}
        refused = {name for name, errors in lists.items() if errors}
        for fault in faults:
            if fault.field not in lists:
                self.errors.append(str(fault))
            elif fault.field in refused:
                continue
            elif fault.is_blank and fault.field in controls.keys() - self._filled:
                controls[fault.field].is_missing = True
            else:
                lists[fault.field].append(fault.message)
        self.fieldset.arrange(self.node.model.emphasis(self.node.step), self.node.step)
        for control in controls.values():
            if isinstance(control, Binds):
                control.ask_for(self.node.given(Kind.SQL))

    @property
    def builds_query(self) -> bool:
        return queries.can_build(self.node) and self.node.given(Kind.CONNECTION) in self.draft.usable

    @property
    def table_fit(self) -> TableFit:
        return TableFit(self.suggestions)

    @property
    def untried(self) -> list[StepNode]:
        """The sources whose fields the pickers would offer, if Try had found them."""
        sources, controls = [self.suggestions.row_source(per_record=False)], self.fieldset.controls
        if any(each.field.kind not in _PICKERLESS and not (each.is_hidden or each.is_folded) for each in controls):
            sources += [self.node.step.get(field.name, "") for field in self.node.fields(Kind.SOURCE)]
        in_scope = self.suggestions.scope.sources
        unknown = [each for each in sources if each in in_scope and not self.draft.schemas[each].is_complete]
        return [self.draft.by_id[source.partition(".")[0]] for source in unknown[:1]]

    def insertions(self) -> list[tuple[str, Options]]:
        """The menus that text boxes open: one for fields that are worked out once, and one for each record."""
        uses = {field.per_record for field in self.node.model.form()} | {False}
        return [(str(per_record), self.suggestions.insertions(per_record)) for per_record in sorted(uses)]
