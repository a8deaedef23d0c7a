from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.safestring import SafeString

from console.accounts.models import User
from console.common.validation import parse
from console.connections import grants
from console.integrations import deployments
from console.integrations.labels.models import Label
from console.pages.shared.forms import Form
from runs.alerts import destinations
from runs.alerts.models import NUMBERS, USUAL, Condition, Rule
from runs.alerts.rules import RuleDocument

EXPLANATIONS = {
    Condition.FAILED: "A run failed.",
    Condition.RECOVERED: "A run succeeded after failures.",
    Condition.INTERRUPTED: "A run's worker died.",
    Condition.SKIPPED: "A run was skipped that nobody meant to skip.",
    Condition.SET_ASIDE: "A run went on without some records.",
    Condition.TOO_LONG: "A run has not finished.",
    Condition.LATE: "A scheduled run is overdue.",
    Condition.USER_LOCKED: "Its run-as user is locked, deleted or without access.",
    Condition.ENDING: "Its last run is near.",
    Condition.NO_WORKERS: "Nothing is there to do the runs.",
    Condition.APPROVAL: "Someone has proposed a change. Send this to the approvers.",
    Condition.EMERGENCY: "An administrator has applied a change with no approval.",
    Condition.CLOCK: "It has jumped ahead, or is behind what is recorded.",
    Condition.DEADLINE_AT_RISK: "A run is forecast to be late, or something is in its way.",
    Condition.DEADLINE_MISSED: "A deadline passed with no success.",
    Condition.EMERGENCY_ACCESS: "An administrator used a password while single sign-on is required.",
}


class RuleForm(Form):
    name = forms.CharField()
    scope = forms.CharField(label="Integrations", required=False)  # "integration:CODE", "label:NAME" or empty
    conditions = forms.MultipleChoiceField(
        choices=Condition.choices, error_messages={"required": "Tick at least one thing to be told about."}
    )
    failures_in_a_row = forms.IntegerField(label="in a row", required=False)
    running_minutes = forms.IntegerField(label="minutes", required=False)
    late_minutes = forms.IntegerField(label="minutes", required=False)
    ending_days = forms.IntegerField(label="days ahead", required=False)
    connection = forms.ChoiceField(label="Send by")
    to = forms.CharField(required=False, help_text="Email addresses, with commas between them.")
    enabled = forms.BooleanField(label="This rule is on", required=False)

    def __init__(self, data: QueryDict | None, rule: Rule | None, user: User) -> None:
        usable = grants.usable(user, destinations.types())
        super().__init__(data, initial=_initial(rule))
        self.by_email = {connection.code for connection in usable if connection.declaration.has_recipients}
        self.can_send = bool(usable)
        groups = defaultdict(list)
        for connection in usable:
            groups[connection.declaration.label].append((connection.code, connection.name))
        choices: list[Any] = [("", "Choose a connection")] * (len(usable) > 1) + sorted(groups.items())
        self.offer("connection", choices)

    def scopes(self) -> dict[str, SafeString]:
        """Each group's options. Over ten thousand, a Select widget takes seconds, and a template's loop a tenth."""
        integrations = ((f"integration:{code}", f"{name} ({code})") for code, name in deployments.names())
        return {
            "With a label": self._options((f"label:{label}", f"Labelled {label}") for label in Label.objects.all()),
            "One integration": self._options(integrations),
        }

    def _options(self, scopes: Iterable[tuple[str, str]]) -> SafeString:
        chosen = self["scope"].value()
        return SafeString(
            "".join(
                f'<option value="{escape(scope)}"{" selected" * (scope == chosen)}>{escape(words)}</option>'
                for scope, words in scopes
            )
        )

    def condition_rows(self) -> Iterator[tuple[Condition, str, forms.BoundField | None]]:
        for condition in Condition:
            yield condition, EXPLANATIONS[condition], self[NUMBERS[condition]] if condition in NUMBERS else None

    def document(self) -> RuleDocument:
        values = {name: value for name, value in self.cleaned_data.items() if value is not None}
        kind, _, which = values.pop("scope").partition(":")
        if values["connection"] not in self.by_email:
            del values["to"]  # hidden, though it may hold what was typed earlier
        return parse(RuleDocument, values | ({kind: which} if kind else {}))

    def field_for(self, path: str) -> str | None:
        return "scope" if path in ("integration", "label") else super().field_for(path)


def _initial(rule: Rule | None) -> dict[str, Any]:
    if not rule:
        numbers = {name: RuleDocument.model_fields[name].default for name in NUMBERS.values()}
        return {"conditions": USUAL, "enabled": True, **numbers}
    document = rule.document()
    scope = next((f"{kind}:{document[kind]}" for kind in ("integration", "label") if document[kind]), "")
    return document | {"scope": scope, "to": ", ".join(document["to"])}
