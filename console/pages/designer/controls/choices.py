"""Controls in which one thing is chosen from a list."""

from typing import Any

from django.db.models.functions import Lower

from console.flows.fields import Kind
from console.integrations.designer.sentences import source_label
from console.integrations.models import Integration
from console.pages.designer.controls.base import Posted, options_html
from console.pages.designer.controls.texts import Text
from console.pages.shared.schema_fields import blank_label, choices_of

ANOTHER = "\x1f"  # the option that turns a list into a box to type in


class Choice(Text):
    template = "choice"
    when_none = ""  # what to do if there is nothing to choose

    def load(self, value: Any) -> None:
        super().load(self._usual if value is None else value)

    def choices(self) -> dict[str, str]:
        return choices_of(self.field)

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


class SourceChoice(Choice):
    when_none = "No step above this one gives records. Add one that reads some."

    def choices(self) -> dict[str, str]:
        steps = self.suggestions.draft.by_id
        return {
            source: source_label(source)
            for source in self.suggestions.scope.sources
            if source in steps or steps[source.partition(".")[0]].step.get("on_error") == "set_aside"
        }


class ConnectionChoice(Choice):
    when_none = "You have the use of no connection of this kind. An administrator can add or grant one."

    def choices(self) -> dict[str, str]:
        return choices_of(self.field, self.suggestions.draft.usable.values())


class ParameterChoice(Choice):
    when_none = "There is no parameter yet. Open Schedule, at the top, to add one."

    def choices(self) -> dict[str, str]:
        return {name: name for name in self.suggestions.draft.parameters}


class IntegrationChoice(Choice):
    when_none = "There is no other integration yet."

    def choices(self) -> dict[str, str]:
        others = Integration.objects.exclude(pk=self.suggestions.draft.integration.pk)
        return dict(others.order_by(Lower("name")).values_list("code", "name"))


class NameChoice(Choice):
    """A name that is chosen where some are known, and can always be typed."""

    is_typed = False

    def names(self) -> list[str]:
        return self.suggestions.field_names(self.suggestions.node.source)

    def read(self, posted: Posted) -> None:
        super().read(posted)
        if self.text == ANOTHER:
            self.text, self.is_typed, posted.focus = "", True, self.name

    def options(self) -> str:
        names = {name: name for name in self.names()}
        return options_html({"": {"": "Choose…", **names, ANOTHER: "Type a name…"}}, self.text)

    @property
    def path(self) -> str:
        return "designer/controls/text.html" if self.is_typed or not self.names() else super().path


class OtherField(NameChoice):
    """A field of the step's second source."""

    def names(self) -> list[str]:
        node = self.suggestions.node
        return self.suggestions.field_names(node.step.get(node.fields(Kind.SOURCE)[-1].name, ""))


class TableChoice(NameChoice):
    def names(self) -> list[str]:
        return self.suggestions.tables()
