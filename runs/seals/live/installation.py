"""Settings that bear on many integrations: runtimes and Pause all, alert rules, and how long history is kept."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.utils import timezone

from console.audit_reading import names
from console.common.times import iso
from console.installation import configuring
from console.installation.models import Installation
from console.runtimes import DEFAULT_RUNTIME, Runtime
from runs.alerts.models import Rule
from runs.runtimes.models import Hold
from runs.seals.live.replay import ExpectedState, Replay, TrailEvent, Values

PAUSE_ALL = "Pause all until"
UNTIL_RESUMED = "it is resumed"


class RuntimeReplay(Replay):
    noun = "runtime"
    actions = ["runtime.add", "runtime.change", "runtime.delete", "runtime.pause_all", "runtime.resume_all"]
    fields = ["time_zone", "own_settings_only", "needs_approval", PAUSE_ALL]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.expected[DEFAULT_RUNTIME] = ExpectedState({"own_settings_only": False})  # a migration made it
        self.now = timezone.now()

    def follow(self, event: TrailEvent) -> None:
        if not event.action.endswith("_all"):
            super().follow(event)
        elif runtime := self.expected.get(event.target):
            until = event.after("until")
            runtime.set(event, **{PAUSE_ALL: self._pause_text(until and datetime.fromisoformat(until))})

    def live(self) -> Iterator[tuple[str, Values]]:
        holds = dict(Hold.objects.lasting_beyond(self.now).order_by("id").values_list("runtime", "until"))
        for runtime in Runtime.objects.order_by("id"):
            paused = self._pause_text(holds[runtime.pk]) if runtime.pk in holds else None
            yield runtime.code, runtime.audited() | {PAUSE_ALL: paused}

    def title(self, target: str) -> str:
        return super().title(self.directory.name(names.RUNTIME, target))

    def _pause_text(self, until: datetime | None) -> str | None:
        if until is None:
            return UNTIL_RESUMED
        return iso(until) if until > self.now else None


class AlertRuleReplay(Replay):
    """The trail knows a rule by its name alone, so rules that ever shared a name are passed over."""

    noun = "alert rule"
    actions = ["alert_rule.add", "alert_rule.edit", "alert_rule.delete", "integration.delete"]
    fields = ["enabled", "integration", "conditions", "connection", "to"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.ambiguous: set[str] = set()

    def follow(self, event: TrailEvent) -> None:
        if event.action == "integration.delete":
            others = self.expected.items()
            self.expected = {name: rule for name, rule in others if rule.values.get("integration") != event.target}
            return
        if event.after("name"):
            former = event.before("name")
            if event.target in self.expected or former in self.ambiguous:
                self.ambiguous.add(event.target)
            self.expected[event.target] = self.expected.pop(former, ExpectedState())
        super().follow(event)

    def live(self) -> Iterator[tuple[str, Values]]:
        for name in self.ambiguous:
            self.expected.pop(name, None)
        rules = Rule.objects.select_related("integration", "label", "destination__connection").order_by("id")
        return ((rule.name, rule.document()) for rule in rules if rule.name not in self.ambiguous)

    def compares(self, target: str, name: str) -> bool:
        return target not in self.ambiguous and super().compares(target, name)


class RetentionReplay(Replay):
    noun = "retention period"
    actions = ["settings.change"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.expected[str(Installation())] = ExpectedState(configuring.values(Installation()))

    def live(self) -> Iterator[tuple[str, Values]]:
        yield str(Installation()), configuring.values(Installation.current())

    def title(self, target: str) -> str:
        return "the retention period in Settings"
