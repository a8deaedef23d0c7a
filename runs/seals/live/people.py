"""Users, with their roles, locks, second factors and API tokens."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from console.accounts import factor_policy
from console.accounts.models import Scope, Token, User
from console.integrations.models import Integration
from runs.seals.live.replay import ExpectedState, Replay, TrailEvent, Values
from runs.seals.result import Fault

TOKENS = "API tokens"
FACTOR = "second factor"
LEAVES_A_FACTOR = {"factor.set_up": True, "factor.turn_off": False, "factor.reset": False}


class TokenAsIssued(NamedTuple):
    username: str
    name: str
    expires_at: datetime | None
    scope: str
    integrations: frozenset[str]  # the codes of those that have not been deleted since


class UserReplay(Replay):
    noun = "user"
    actions = ["user.add", "user.change", "user.delete", "token.issue", "token.revoke", "integration.delete"]
    actions += LEAVES_A_FACTOR
    fields = ["name", "roles", "locked", "service", FACTOR, TOKENS]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.issued: set[TokenAsIssued] = set()

    def follow(self, event: TrailEvent) -> None:
        if event.action == "integration.delete":
            for token in [token for token in self.issued if event.target in token.integrations]:
                self.issued.remove(token)
                self.issued.add(token._replace(integrations=token.integrations - {event.target}))
            return
        if event.action.startswith("user."):
            super().follow(event)
            if event.action == "user.add":
                self.expected[event.target].set(event, service=bool(event.after("service")), **{FACTOR: False})
        if not (user := self.expected.get(event.target)):
            return
        tokens = list(user.values.get(TOKENS, []))
        if event.action in LEAVES_A_FACTOR:
            user.set(event, **{FACTOR: LEAVES_A_FACTOR[event.action]})
        elif event.action == "token.issue":
            expiry = datetime.fromisoformat(text) if (text := event.after("expires_at")) else None
            scope, codes = event.after("scope") or Scope.FULL.value, frozenset(event.after("integrations") or [])
            self.issued.add(TokenAsIssued(event.target, event.after("name"), expiry, scope, codes))
            user.set(event, **{TOKENS: sorted([*tokens, event.after("name")])})
        elif event.action == "token.revoke":
            with suppress(ValueError):  # two people can revoke it at the same moment
                tokens.remove(event.before("name"))
            user.set(event, **{TOKENS: tokens})
        elif event.before("tokens"):  # a lock ends them all
            user.set(event, **{TOKENS: []})

    def live(self) -> Iterator[tuple[str, Values]]:
        tokens, codes = defaultdict(list), dict(Integration.objects.values_list("pk", "code"))
        for token in Token.objects.select_related("user"):
            reach = frozenset(codes[pk] for pk in token.integrations.values() if pk in codes)
            found = TokenAsIssued(token.user.username, token.name, token.expires_at, token.scope, reach)
            tokens[found.username].append(token.name if found in self.issued else f"{token} (not as it was issued)")
        for user in User.objects.select_related("factor").order_by("id"):
            values = {"name": user.name, "roles": user.roles, "locked": user.locked, "service": user.service}
            yield user.username, values | {FACTOR: user.has_factor, TOKENS: sorted(tokens[user.username])}

    def title(self, target: str) -> str:
        name = self.expected[target].values.get("name") if target in self.expected else None
        return super().title(target) + (f" ({name})" if name else "")

    def fault(self, target: str, detail: str) -> Fault:
        return Fault(None, detail, user=target)


class FactorRoleReplay(Replay):
    noun = "list of roles that need a second factor"
    actions = ["factor.require"]

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.expected[factor_policy.TARGET] = ExpectedState({"roles": []})

    def live(self) -> Iterator[tuple[str, Values]]:
        yield factor_policy.TARGET, {"roles": factor_policy.roles()}

    def title(self, target: str) -> str:
        return f"the {self.noun}"
