"""A connection's form, which is made from its type's declaration."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

from django import forms
from django.http import QueryDict
from pydantic import BaseModel

from console.accounts.models import User
from console.accounts.roles import HOLDERS, Ability, Role
from console.connections import saving
from console.connectors.base import ConnectionType
from console.connectors.schema import Mark, Setting, outline, read, updated
from console.db.optimistic_locking import digest
from console.pages.shared.forms import Form, ZoneField

REMOVE = "remove-"


class LinesField(forms.CharField):
    """A list of text, one item to a line."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class PairsField(LinesField):
    """Text by name, as lines of `Name: value`."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{name}: {text}" for name, text in value.items()) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        pairs = [line.partition(":") for line in super().clean(value)]
        if not all(colon for _, colon, _ in pairs):
            raise forms.ValidationError("Write each line as Name: value.")
        return {name.strip(): text.strip() for name, _, text in pairs}


class SecretInput(forms.PasswordInput):
    is_secret = True


class SecretArea(forms.Textarea):
    is_secret = True

    def format_value(self, value: Any) -> None:
        return None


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
        self._offer_grants()
        tags = {setting.path: self._value(setting) for setting in outline(declaration) if setting.choices}
        self.settings = [setting for setting in outline(declaration) if setting.applies_to(updated({}, tags))]
        for setting in self.settings:
            self._add(setting, stored=setting.path in secrets and setting.applies_to(shown))
        if data is not None:
            self.data = self._as_typed(data)

    def full_clean(self) -> None:
        super().full_clean()
        if self.redrawing:
            self.errors.clear()

    def is_valid(self) -> bool:
        return not self.redrawing and super().is_valid()

    def kept_values(self) -> dict[str, str]:
        return {each.path: digest(self._secrets.get(each.path)) for each in self.settings if each.secret}

    def field_for(self, path: str) -> str | None:
        return super().field_for(path.removeprefix("granted_to."))

    def setting_fields(self) -> Iterator[forms.BoundField]:
        apart = {"roles", "users", *(field.name for field in self.rare_fields())}
        return (field for field in self if field.name not in apart)

    def rare_fields(self) -> list[forms.BoundField]:
        rare = {setting.path for setting in self.settings if setting.marked(Mark.RARE)}
        return [field for field in self if field.name.removeprefix(REMOVE) in rare]

    def shows_rare_fields(self) -> bool:
        """They are unfolded when one has a fault or is not as it is by default."""
        rare = [setting for setting in self.settings if setting.marked(Mark.RARE)]
        changed = any(str(self[each.path].value() or "") not in ("", str(each.field.default)) for each in rare)
        return changed or any(field.errors for field in self.rare_fields())

    def document(self) -> dict[str, Any]:
        given, kind = self.cleaned_data, self.declaration.model_fields["type"].default
        document = {
            "type": kind,
            "code": self.shown.get("code") or given["code"] or saving.free_code(given["name"], kind),
            "name": given["name"],
            "granted_to": {"roles": given["roles"], "users": given["users"]},
        }
        return document | self._answers()

    def _answers(self) -> dict[str, Any]:
        return updated({}, {setting.path: self._answer(setting) for setting in self.settings})

    def _answer(self, setting: Setting) -> Any:
        """None leaves the setting out, so that it has its default or stays as it is stored."""
        value = self.cleaned_data[setting.path]
        if setting.marked(Mark.LEARNT):
            return value if setting.path in self.changed_data else None
        if setting.secret and self.cleaned_data.get(REMOVE + setting.path):
            return value
        if setting.secret:
            return value.replace("\r\n", "\n") or None
        return None if value == "" and not setting.marked(Mark.KEPT) else value

    def _add(self, setting: Setting, *, stored: bool) -> None:
        field = self.fields[setting.path] = _field(setting)
        field.label = setting.field.title or setting.path.rpartition(".")[2].replace("_", " ").capitalize()
        field.help_text = setting.field.description or ""
        field.show_hidden_initial = setting.marked(Mark.LEARNT)
        if setting.field.examples:
            field.widget.attrs["placeholder"] = setting.field.examples[0]
        if setting.secret:
            field.widget.attrs["data-retain"] = True
        if not setting.secret:
            self.initial[setting.path] = self._initial(setting)
        elif stored:
            field.widget.attrs["placeholder"] = "Saved. Leave empty to keep it."
            if not setting.field.is_required():
                remove = forms.BooleanField(label=f"Remove the saved {field.label.lower()}", required=False)
                self.fields[REMOVE + setting.path] = remove

    def _initial(self, setting: Setting) -> Any:
        if setting.applies_to(self.shown) and (value := read(self.shown, setting.path)) is not None:
            return value
        if setting.field.is_required():
            return setting.choices[0][0] if setting.choices else None
        default = setting.field.get_default(call_default_factory=True)
        return getattr(default, setting.path.rpartition(".")[2]) if isinstance(default, BaseModel) else default

    def _value(self, setting: Setting) -> Any:
        return self.data.get(setting.path) or self._initial(setting)

    def _as_typed(self, data: QueryDict) -> QueryDict:
        """Settings that a redraw brings up get their defaults, and a secret inside another setting moves out."""
        data = data.copy()
        for setting in self.settings:
            if self.redrawing and setting.when and setting.when[0] == data["redraw"] and not setting.secret:
                data[setting.path] = self.fields[setting.path].prepare_value(self.initial[setting.path]) or ""
        typed = updated({}, {setting.path: data.get(setting.path) for setting in self.settings})
        tidied = self.declaration.tidy(typed)
        for setting in self.settings:
            if (value := read(tidied, setting.path)) != read(typed, setting.path):
                data[setting.path] = value
                self.fields[setting.path].widget.attrs["data-retain"] = True
        return data

    def _offer_grants(self) -> None:
        """Only those who can build or run integrations have any use for a connection."""
        granted = self.shown.get("granted_to", {})
        able = HOLDERS[Ability.OPERATE] - {Role.ADMINISTRATOR}
        roles = [role.value for role in Role if role in able or role in granted.get("roles", ())]
        users = [
            user.username
            for user in User.objects.order_by("username")
            if (able.intersection(user.roles) and not user.may(Ability.ADMINISTER))
            or user.username in granted.get("users", ())
        ]
        for name, choices in [("roles", roles), ("users", users)]:
            self.fields[name].choices = [(choice, choice) for choice in choices]  # type: ignore[attr-defined]


class OwnSettingsForm(ConnectionForm):
    """Only what may differ from one runtime to the next."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for name in ("name", "roles", "users"):
            del self.fields[name]

    def document(self) -> dict[str, Any]:
        return self._answers()


def _field(setting: Setting) -> forms.Field:
    """Only the declaration decides what is valid, so no field here is required."""
    kind = setting.field.annotation
    multiline = {"rows": 4, "class": "mono", "spellcheck": "false"} if setting.marked(Mark.MULTILINE) else None
    if setting.choices:
        redraw = {"hx-post": "", "hx-vals": json.dumps({"redraw": setting.path}), "hx-sync": "this:replace"}
        return forms.ChoiceField(choices=setting.choices, widget=forms.Select(redraw), required=False)
    if setting.secret:
        widget = SecretArea(multiline) if multiline else SecretInput({"autocomplete": "new-password"})
        return forms.CharField(widget=widget, strip=False, required=False)
    if setting.path.endswith("time_zone"):
        zones = ZoneField(required=False)
        zones.choices = [("", setting.label_of("")), *zones.choices]  # type: ignore[misc]
        return zones
    if get_origin(kind) is Literal:
        return forms.ChoiceField(
            choices=[(choice, setting.label_of(choice)) for choice in get_args(kind)], required=False
        )
    by_kind: dict[Any, type[forms.Field]] = {
        bool: forms.BooleanField,
        int: forms.IntegerField,
        list: LinesField,
        tuple: LinesField,
        dict: PairsField,
    }
    if field := by_kind.get(get_origin(kind) or kind):
        return field(required=False)
    plain = forms.TextInput({"autocomplete": "off", "spellcheck": "false"})
    return forms.CharField(widget=forms.Textarea(multiline) if multiline else plain, required=False)
