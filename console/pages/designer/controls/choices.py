"""Controls in which one thing is chosen from a list."""

from typing import Any

from console.accounts.roles import Ability
from console.connectors.registry import accepted, all_types
from console.flows.fields import Kind
from console.integrations import deployments
from console.integrations.designer.sentences import source_label
from console.pages.designer.controls.base import Posted, options_html
from console.pages.designer.controls.texts import Text
from console.pages.shared.schema_fields import blank_label, choices_of

ANOTHER = "\x1f"  # the option that turns a list into a box to type in
_WHEN_NONE = {
    **dict.fromkeys([Kind.SOURCE, Kind.SOURCES], "No step above this one gives records. Add one that reads some."),
    **dict.fromkeys([Kind.FILE, Kind.FILES], "No step above this one gives a file. Add Write a file first."),
    Kind.CONNECTION: "You have the use of no connection of this kind. An administrator can add or grant one.",
    Kind.KEPT_TABLE: "You have the use of no table. Add one under Tables, or ask an administrator to grant one.",
    Kind.PARAMETER: "There is no parameter yet. Open Schedule, at the top, to add one.",
    Kind.INTEGRATION: "There is no other integration yet.",
}


class Choice(Text):
    template = "choice"

    def load(self, value: Any) -> None:
        super().load(self._usual if value is None else value)

    def choices(self) -> dict[str, str]:
        draft = self.suggestions.draft
        match self.field.kind:
            case Kind.SOURCE | Kind.SOURCES:
                rejecting = {f"{id}.rejected" for id, node in draft.by_id.items() if draft.sets_aside(node)}
                sources = self.suggestions.scope.sources
                return {
                    s: source_label(s, draft.names) for s in sources if s in rejecting or not s.endswith(".rejected")
                }
            case Kind.FILE | Kind.FILES:
                return {id: draft.names[id] for id, parts in self.suggestions.scope.steps.items() if "file" in parts}
            case Kind.CONNECTION:
                return choices_of(self.field, draft.usable.values())
            case Kind.KEPT_TABLE:
                return {code: table.name for code, table in draft.tables.items()}
            case Kind.PARAMETER:
                return {name: name for name in draft.parameters}
            case Kind.INTEGRATION:
                return dict(deployments.names().exclude(pk=draft.integration.pk))
        return choices_of(self.field)

    def addable(self) -> dict[str, str]:
        """The types of connection that would do, with their labels, for someone who may add one."""
        is_needed = self.field.kind is Kind.CONNECTION and (self.field.required or self.field.name == "connection")
        if not (is_needed and self.suggestions.draft.user.may(Ability.ADMINISTER)):
            return {}
        return {type: all_types()[type].label for type in sorted(accepted(self.field.connection_types))}

    def when_none(self) -> str:
        return _WHEN_NONE.get(self.field.kind, "")

    def value(self) -> Any:
        return next((choice for choice in self.field.choices if str(choice) == self.text), super().value())

    def options(self) -> str:
        blank = {"": blank_label(self.field)} if self.field.default is None and self._usual is None else {}
        return options_html({"": blank | self.choices()}, self.text)

    @property
    def _usual(self) -> Any:
        """The choice that is the same as choosing none, and so stands in its place."""
        field = self.field
        return next((choice for choice in field.choices if field.label_of(choice) == field.label_of(None)), None)


class YesOrNo(Choice):
    """Where No must be told from not having chosen, which a tick box can't do."""

    def load(self, value: Any) -> None:
        self.text = "" if value is None else "yes" if value else "no"

    def choices(self) -> dict[str, str]:
        return {"yes": "Yes", "no": "No"}

    def value(self) -> bool | None:
        return {"yes": True, "no": False}.get(self.text)


class NameChoice(Choice):
    """A name that is chosen where some are known, and can always be typed."""

    is_typed = False
    blank = "Choose…"

    def names(self) -> list[str]:
        if self.field.kind is Kind.TABLE:
            return self.suggestions.tables()
        return self.suggestions.field_names(self.suggestions.node.source)

    def read(self, posted: Posted) -> None:
        super().read(posted)
        if self.text == ANOTHER:
            self.text, self.is_typed, posted.focus = "", True, self.name

    def options(self) -> str:
        names = {name: name for name in self.names()}
        return options_html({"": {"": self.blank, **names, ANOTHER: "Type a name…"}}, self.text)

    @property
    def path(self) -> str:
        return "designer/controls/text.html" if self.is_typed or not self.names() else super().path


class OtherField(NameChoice):
    """A field of the step's second source."""

    def names(self) -> list[str]:
        node = self.suggestions.node
        return self.suggestions.field_names(node.step.get(node.fields(Kind.SOURCE)[-1].name, ""))
