"""The settings of single sign-on, and which account at the provider signs in as which user."""

from collections.abc import Iterator
from typing import Any

from console.sso.models import Identity, Provider
from runs.seals.live.replay import ExpectedState, Replay, TrailEvent, Values
from runs.seals.result import Fault

NAMED = "emergency_administrators"


class ProviderReplay(Replay):
    noun = "setting of single sign-on"
    actions = ["sso.change", "user.delete"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.settings = self.expected[str(Provider())] = ExpectedState(Provider().document() | {NAMED: []})

    def follow(self, event: TrailEvent) -> None:
        if event.action == "user.delete":
            self.settings.values[NAMED] = [name for name in self.settings.values[NAMED] if name != event.target]
        else:
            super().follow(event)

    def live(self) -> Iterator[tuple[str, Values]]:
        yield str(Provider()), Provider.current().document()

    def title(self, target: str) -> str:
        return target


class IdentityReplay(Replay):
    noun = "link to single sign-on"
    actions = ["identity.link", "identity.unlink", "user.delete"]

    def follow(self, event: TrailEvent) -> None:
        self.expected.pop(event.target, None)
        if event.action == "identity.link":
            self.expected[event.target] = ExpectedState()
            self.apply_changes(event)

    def live(self) -> Iterator[tuple[str, Values]]:
        for username, issuer, subject in Identity.objects.order_by("id").values_list(
            "user__username", "issuer", "subject"
        ):
            yield username, {"issuer": issuer, "subject": subject}

    def title(self, target: str) -> str:
        return f"the link of “{target}” to single sign-on"

    def fault(self, target: str, detail: str) -> Fault:
        return Fault(None, detail, user=target)
