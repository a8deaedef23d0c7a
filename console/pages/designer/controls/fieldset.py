"""The controls for all the fields of a step, or of a group within one."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic import BaseModel

from console.common.errors import Invalid
from console.flows.fields import FormField, Kind, form_of, part_in, tag_of
from console.flows.templates import Body, Template, Value
from console.integrations.designer.step_tree import Data
from console.pages.designer.controls import choices, mapping, texts
from console.pages.designer.controls.base import Posted, Widget, options_html
from console.pages.designer.controls.columns import ColumnRows
from console.pages.designer.controls.condition import ConditionControl
from console.pages.designer.controls.rows import ListRows, NamedGroupRows, WidgetFactory
from console.pages.designer.controls.usual_values import UsualValues
from console.pages.designer.suggestions import Suggestions
from console.pages.shared.schema_fields import choices_of


class Fieldset:
    def __init__(self, model: type[BaseModel], name: str, suggestions: Suggestions) -> None:
        fields = [field for field in form_of(model) if field.kind is not Kind.STEPS]
        self.controls = [
            _control_for(model, field, suggestions)(field, f"{name}.{field.name}", suggestions) for field in fields
        ]

    @property
    def usual(self) -> list[Widget]:
        return [control for control in self.controls if not control.is_folded]

    @property
    def advanced(self) -> list[Widget]:
        return [control for control in self.controls if control.is_folded]

    def arrange(self, emphasis: Mapping[str, bool], data: Data) -> None:
        """One that holds a value is never hidden."""
        for control in self.controls:
            wanted = emphasis.get(control.field.attribute)
            control.is_folded = control.field.advanced and not wanted
            control.is_hidden = wanted is False and control.field.name not in data and not control.errors

    def advanced_has_errors(self) -> bool:
        return any(control.errors for control in self.advanced)

    def load(self, data: Data) -> None:
        for control in self.controls:
            control.load(data.get(control.field.name, _default(control.field)))

    def state(self) -> object:
        return [control.state() for control in self.controls]

    def edit(self, data: Data, posted: Posted) -> bool:
        """Changes the fields that were touched, and returns whether all could be. Any other keeps its old value."""
        self.load(data)
        for control in self.controls:
            before = control.state()
            try:
                control.read(posted)
                if control.state() != before:
                    store(data, control)
            except Invalid as error:
                control.errors.append(error.detail)
        return not any(control.errors for control in self.controls)


def store(data: Data, control: Widget) -> None:
    if (value := control.value()) in (None, _default(control.field)):
        data.pop(control.field.name, None)
    else:
        data[control.field.name] = value


class GroupControl(Widget):
    """A group of fields. If it may be left out, or may be one of several kinds, that is chosen first."""

    template = "part"
    is_group = True
    fieldset: Fieldset | None = None
    variant = ""

    @property
    def is_optional(self) -> bool:
        return self.field.kind is Kind.GROUP and not self.field.required

    @property
    def has_choice(self) -> bool:
        return self.is_optional or len(self.field.parts) > 1

    def load(self, value: Any) -> None:
        part = None if value is None else part_in(self.field, value)
        self._select(next((name for name, each in self.field.variants.items() if each is part), ""), value or {})

    def read(self, posted: Posted) -> None:
        self._select(posted.text(self.name), {})
        # A group that has only just been chosen has sent nothing, and keeps its defaults.
        if self.fieldset and posted.text(f"{self.name}.shown") == self.variant:
            for control in self.fieldset.controls:
                control.read(posted)

    def state(self) -> object:
        return self.variant, self.fieldset and self.fieldset.state()

    def value(self) -> Any:
        if not self.fieldset:
            return None
        data: Data = dict(tag_of(self.field.variants[self.variant]))
        for control in self.fieldset.controls:
            store(data, control)
        return data

    def options(self) -> str:
        blank = self.field.label_of(None) or ("None" if self.is_optional else "Choose…")
        return options_html({"": {"": blank} | choices_of(self.field)}, self.variant)

    def _select(self, variant: str, data: Data) -> None:
        self.variant = variant if self.has_choice else next(iter(self.field.variants))
        part = self.field.variants.get(self.variant)
        self.fieldset = Fieldset(part, f"{self.name}.{self.variant}", self.suggestions) if part else None
        if self.fieldset:
            self.fieldset.load(data)


CONTROLS: dict[Kind, WidgetFactory] = {
    Kind.SOURCE: choices.Choice,
    Kind.SOURCES: partial(ListRows, item=choices.Choice),
    Kind.FILE: choices.Choice,
    Kind.FILES: partial(ListRows, item=choices.Choice),
    Kind.CONNECTION: choices.Choice,
    Kind.TEMPLATE: texts.TemplateBox,
    Kind.CONDITION: ConditionControl,
    Kind.MAPPING: mapping.MappingRows,
    Kind.FIELD: choices.NameChoice,
    Kind.FIELDS: partial(ListRows, item=choices.NameChoice),
    Kind.NAMES: partial(ListRows, item=texts.Text),
    Kind.FIELD_PAIRS: partial(mapping.FieldPairs, item=choices.OtherField),
    Kind.CHOICE: choices.Choice,
    Kind.SQL: texts.Sql,
    Kind.TABLE: choices.NameChoice,
    Kind.KEPT_TABLE: choices.Choice,
    Kind.PARAMETER: choices.Choice,
    Kind.INTEGRATION: choices.Choice,
    Kind.TEXT: texts.Text,
    Kind.TIME_ZONE: texts.Text,
    Kind.NUMBER: texts.Number,
    Kind.BOOLEAN: texts.Checkbox,
    Kind.GROUP: GroupControl,
    Kind.LIST: partial(ListRows, item=GroupControl),
    Kind.COLUMNS: ColumnRows,
    Kind.NAMED: partial(NamedGroupRows, item=GroupControl),
}


def _control_for(model: type[BaseModel], field: FormField, suggestions: Suggestions) -> WidgetFactory:
    holds: Any = model.model_fields[field.attribute].annotation
    if field.in_parts:
        return mapping.LineParts
    if field.kind is Kind.TEMPLATE and holds in (str, Value, Body):
        return texts.Text if holds is str else mapping.Structure
    if field.kind is Kind.TEXT and field.labels:
        return UsualValues
    if field.kind is Kind.BOOLEAN and field.default is None:
        return choices.YesOrNo
    if field is suggestions.node.mapper:
        return mapping.Mapper
    if field.kind is Kind.MAPPING and suggestions.node.fields(Kind.SQL):
        return mapping.Binds
    return CONTROLS[field.kind]


def _default(field: FormField) -> Any:
    if isinstance(field.default, BaseModel):
        return field.default.model_dump(mode="json", exclude_defaults=True)
    return field.default.source if isinstance(field.default, Template) else field.default
