"""Users, with their roles, locks and API tokens."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from console.accounts.models import Token, User
from runs.seals.live.replay import Replay, TrailEvent, Values
from runs.seals.result import Fault

TOKENS = "API tokens"


class Users(Replay):
    noun = "user"
    actions = ["user.add", "user.change", "user.delete", "token.issue", "token.revoke"]
    fields = ["name", "roles", "locked", "service", TOKENS]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.issued: set[tuple[str, str, datetime | None]] = set()  # to whom, its name and its expiry

    def follow(self, event: TrailEvent) -> None:
        if event.action.startswith("user."):
            super().follow(event)
            if event.action == "user.add":
                self.expected[event.target].set(event, service=bool(event.after("service")))
        if not (user := self.expected.get(event.target)):
            return
        tokens = list(user.values.get(TOKENS, []))
        if event.action == "token.issue":
            expiry = event.after("expires_at")
            self.issued.add((event.target, event.after("name"), expiry and datetime.fromisoformat(expiry)))
            user.set(event, **{TOKENS: sorted([*tokens, event.after("name")])})
        elif event.action == "token.revoke":
            with suppress(ValueError):  # two people can revoke it at the same moment
                tokens.remove(event.before("name"))
            user.set(event, **{TOKENS: tokens})
        elif event.before("tokens"):  # a lock ends them all
            user.set(event, **{TOKENS: []})

    def live(self) -> Iterator[tuple[str, Values]]:
        tokens = defaultdict(list)
        for token in Token.objects.values_list("user__username", "name", "expires_at"):
            tokens[token[0]].append(token[1] if token in self.issued else f"{token[1]} (not as it was issued)")
        for user in User.objects.order_by("id"):
            values = {"name": user.name, "roles": user.roles, "locked": user.locked, "service": user.service}
            yield user.username, values | {TOKENS: sorted(tokens[user.username])}

    def title(self, target: str) -> str:
        name = self.expected[target].values.get("name") if target in self.expected else None
        return super().title(target) + (f" ({name})" if name else "")

    def fault(self, target: str, detail: str) -> Fault:
        return Fault(None, detail, user=target)
