"""A connection's form, which is made from its type's declaration."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from django import forms
from django.http import QueryDict

from console.common.errors import Invalid
from console.connections import store
from console.connectors import shorthands
from console.connectors.base import ConnectionType
from console.connectors.schema import applies, flat_form, read, updated
from console.db.optimistic_locking import digest
from console.flows.fields import FormField, Kind, form_of
from console.pages.shared.forms import Form
from console.pages.shared.grant_fields import offer_grants
from console.pages.shared.schema_fields import form_field

REMOVE = "remove-"
KIND = "kind"


class ConnectionForm(Form):
    name = forms.CharField(label="Name")
    code = forms.CharField(
        label="Code", required=False, help_text="Integrations refer to it by this. If empty, it is made from the name."
    )
    roles = forms.MultipleChoiceField(label="Roles", widget=forms.CheckboxSelectMultiple, required=False)
    users = forms.MultipleChoiceField(label="Users", widget=forms.CheckboxSelectMultiple, required=False)

    def __init__(
        self,
        declaration: type[ConnectionType],
        shown: Mapping[str, Any],
        secrets: Mapping[str, str],
        data: QueryDict | None,
    ) -> None:
        """`shown` is the document that the form starts from, and `secrets` those that are stored, by path."""
        super().__init__(data)
        self.declaration, self.shown, self._secrets = declaration, shown, secrets
        self.redrawing = bool(data and "redraw" in data)
        self.initial = {"name": shown.get("name"), "code": shown.get("code"), **shown.get("granted_to", {})}
        if "code" in shown:
            del self.fields["code"]
        offer_grants(self, self.shown.get("granted_to", {}))
        self.shorthand = self._offer_kinds() if declaration.shorthands else None
        unions = [setting for setting in flat_form(declaration) if setting.kind is Kind.GROUP]
        tags = updated({}, {union.name: self.data.get(union.name) or self._initial(union) for union in unions})
        self.settings = list(self._asked_for(tags))
        for setting in self.settings:
            self._add(setting, stored=setting.name in secrets and applies(setting, shown))
        if data is not None:
            self.data = self._as_typed(self.data)

    def full_clean(self) -> None:
        super().full_clean()
        if self.redrawing:
            self.errors.clear()

    def is_valid(self) -> bool:
        return not self.redrawing and super().is_valid()

    def kept_values(self) -> dict[str, str]:
        return {each.name: digest(self._secrets.get(each.name)) for each in self.settings if each.is_secret}

    def field_for(self, path: str) -> str | None:
        if self.shorthand and self.shorthand.stands_for(path):
            return KIND
        return super().field_for(path.removeprefix("granted_to."))

    def setting_fields(self) -> Iterator[forms.BoundField]:
        apart = {"roles", "users", *(field.name for field in self.advanced_fields())}
        return (field for field in self if field.name not in apart)

    def advanced_fields(self) -> list[forms.BoundField]:
        advanced = {setting.name for setting in self.settings if setting.advanced}
        return [field for field in self if field.name.removeprefix(REMOVE) in advanced]

    def shows_advanced_fields(self) -> bool:
        """They are unfolded when one has an error or differs from its default."""
        advanced = [setting for setting in self.settings if setting.advanced]
        changed = any(str(self[each.name].value() or "") not in ("", str(each.default)) for each in advanced)
        return changed or any(field.errors for field in self.advanced_fields())

    def document(self) -> dict[str, Any]:
        given, kind = self.cleaned_data, self.declaration.model_fields["type"].default
        document = {
            "type": kind,
            "code": self.shown.get("code") or given["code"] or store.free_code(given["name"], kind),
            "name": given["name"],
            "granted_to": {"roles": given["roles"], "users": given["users"]},
        }
        return document | self._answers()

    def _answers(self) -> dict[str, Any]:
        kind = {KIND: self.shorthand.kind} if self.shorthand else {}
        return updated(kind, {setting.name: self._answer(setting) for setting in self.settings})

    def _answer(self, setting: FormField) -> Any:
        """None leaves the setting out, so that it has its default or stays as it is stored."""
        value = self.cleaned_data[setting.name]
        if setting.learnt:
            return value if setting.name in self.changed_data else None
        if setting.is_secret and self.cleaned_data.get(REMOVE + setting.name):
            return value
        if setting.is_secret:
            return value.replace("\r\n", "\n") or None
        return None if value == "" and not setting.kept else value

    def _offer_kinds(self) -> type[shorthands.Shorthand] | None:
        """Adds the list of the type's shorthands, and returns the one that is chosen."""
        declaration, known = self.declaration, self.declaration.shorthands
        is_new = not any(read(self.shown, setting.name) for setting in flat_form(declaration))
        start = {KIND: declaration.usual_kind} if is_new else shorthands.recognised(known, self.shown)
        self.shown = {**self.shown, **start}
        self.initial[KIND] = start.get(KIND, "")
        if self.data.get("redraw") == KIND:
            self.data = self._with_other_kind()
        chosen = shorthands.named(known, (self.data if self.is_bound else self.initial).get(KIND))
        self.fields[KIND] = forms.ChoiceField(
            label=declaration.kind_title,
            help_text=chosen.note if chosen else "",
            choices=[*((each.kind, each.label) for each in known), ("", declaration.in_full)],
            required=False,
            widget=forms.Select(_redrawing(KIND, was=chosen.kind if chosen else "")),
        )
        return chosen

    def _with_other_kind(self) -> QueryDict:
        """What was typed is carried over to the fields that the new kind brings up, as far as it can be."""
        known, data = self.declaration.shorthands, QueryDict(mutable=True)
        data.update(self.data)
        carried: dict[str, Any] = {}
        if before := shorthands.named(known, data.get("was")):
            carried = dict(before.fixed)
            with suppress(Invalid):
                carried = before.settings_for(data)
        after = shorthands.named(known, data.get(KIND))
        if after and data.get(after.makes):
            with suppress(ValueError):
                carried = after.fields_in(self.declaration.tidy(updated({}, data.dict())).get(after.makes, ""))
        for setting in (*flat_form(self.declaration), *(form_of(after) if after else ())):
            if setting.name not in data and not setting.is_secret and setting.kind is not Kind.BOOLEAN:
                value = carried.get(setting.name) or self._initial(setting)
                data[setting.name] = form_field(setting).prepare_value(value) or ""
        return data

    def _asked_for(self, tags: dict[str, Any]) -> Iterator[FormField]:
        """The chosen shorthand's fields take the place of the settings that it stands for."""
        if shorthand := self.shorthand:
            tags = updated(tags, shorthand.fixed)
            yield from form_of(shorthand)
        for setting in flat_form(self.declaration):
            if applies(setting, tags) and not (shorthand and shorthand.stands_for(setting.name)):
                yield setting

    def _add(self, setting: FormField, *, stored: bool) -> None:
        field = self.fields[setting.name] = form_field(setting, required=False)  # the declaration alone validates
        field.show_hidden_initial = setting.learnt
        attrs = field.widget.attrs
        if setting.kind is Kind.GROUP:
            attrs |= _redrawing(setting.name)
        elif type(field.widget) is forms.TextInput:
            attrs |= {"autocomplete": "off", "spellcheck": "false"}
        if not setting.is_secret:
            self.initial[setting.name] = self._initial(setting)
        elif stored:
            attrs["placeholder"] = "Saved. Leave empty to keep it."
            if not setting.required:
                remove = forms.BooleanField(label=f"Remove the saved {setting.title.lower()}", required=False)
                self.fields[REMOVE + setting.name] = remove

    def _initial(self, setting: FormField) -> Any:
        value = read(self.shown, setting.name) if applies(setting, self.shown) else None
        return setting.default if value is None else value

    def _as_typed(self, data: Any) -> Any:
        """Settings that a redraw brings up get their defaults, and a secret inside another setting moves out."""
        data = data.copy()
        for setting in self.settings:
            if self.redrawing and setting.when and setting.when[0] == data["redraw"] and not setting.is_secret:
                data[setting.name] = self.fields[setting.name].prepare_value(self.initial[setting.name]) or ""
        typed = updated({}, {setting.name: data.get(setting.name) for setting in self.settings})
        tidied = self.declaration.tidy(typed)
        for setting in self.settings:
            if (value := read(tidied, setting.name)) != read(typed, setting.name):
                data[setting.name] = value
                self.fields[setting.name].widget.attrs["data-retain"] = True
        return data


def _redrawing(name: str, **more: str) -> dict[str, str]:
    """The attributes of a list whose choice decides which fields there are."""
    return {"hx-post": "", "hx-vals": json.dumps({"redraw": name, **more}), "hx-sync": "this:replace"}


class OwnSettingsForm(ConnectionForm):
    """Only what may differ from one runtime to the next."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for name in ("name", "roles", "users"):
            del self.fields[name]

    def document(self) -> dict[str, Any]:
        return self._answers()
