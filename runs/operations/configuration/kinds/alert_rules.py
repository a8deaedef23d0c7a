"""Alert rules have no code, and their ids differ between installations, so a file finds its rule by name."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import count

from django.utils.text import slugify

from console.accounts.models import User
from console.common import yamlfiles
from console.common.errors import Invalid
from console.common.validation import parse
from console.flows import messages
from console.integrations.labels.models import key_of
from runs.alerts import rules
from runs.alerts.models import Condition
from runs.alerts.rules import RuleDocument
from runs.operations.configuration.kinds.base import (
    ApplyStage,
    ApplyStep,
    Data,
    FileDifference,
    FileKind,
    between,
    filled,
)


class AlertRules(FileKind):
    folder = "alert-rules"

    def exported(self) -> Iterator[tuple[str, str]]:
        taken: set[str] = set()
        for document in self._stored.values():
            stem = slugify(document["name"])[:60] or "rule"
            taken.add(name := next(each for n in count(1) if (each := f"{stem}-{n}" if n > 1 else stem) not in taken))
            yield name, yamlfiles.dump(filled(document))

    def identify(self, documents: dict[str, Data], stems: dict[str, str]) -> Iterator[tuple[str, str, str]]:
        """Where rules share a name, those that are unchanged are paired first."""
        free: dict[str, dict[int, Data]] = defaultdict(dict)
        for pk, stored in self._stored.items():
            free[stored["name"]][pk] = _comparable(stored)
        unpaired = defaultdict(list)
        for path, document in documents.items():
            document["id"] = None
            with suppress(Invalid):  # which `difference` reports
                wanted = _comparable(document)
                namesakes = free[wanted["name"]]
                document["id"] = next((pk for pk, each in namesakes.items() if each == wanted), None)
                if not namesakes.pop(document["id"] or 0, None):
                    unpaired[wanted["name"]].append(path)
        for name, paths in unpaired.items():
            if len(paths) == len(free[name]) == 1:
                [documents[paths[0]]["id"]] = free[name]
            elif free[name]:
                message = f"Several alert rules are called “{name}”. Under Alerts, give each a name of its own."
                yield from ((path, "name", message) for path in paths)

    def difference(self, document: Data) -> FileDifference | None:
        stored = self._stored.get(document["id"])
        return between(_comparable(stored) if stored else None, _comparable(document))

    def steps(self, documents: dict[str, Data], by: User) -> Iterator[ApplyStep]:
        for path, document in documents.items():
            rule = parse(RuleDocument, document)
            yield ApplyStep(ApplyStage.RULES, path, partial(rules.save, rule.id, rule, by=by))

    @cached_property
    def _stored(self) -> dict[int, Data]:
        return {rule.pk: rule.document() for rule in rules.with_related().order_by("id")}


def _comparable(document: Data) -> Data:
    """Without the spellings and the order that saving does not keep."""
    rule = parse(RuleDocument, document)
    return rule.model_dump(mode="json", exclude={"id"}) | {
        "label": rule.label and key_of(rule.label),
        "conditions": [each.value for each in Condition if each in rule.conditions],
        "to": sorted({_address(entry).lower() for entry in messages.entries(rule.to)}),
    }


def _address(entry: str) -> str:
    with suppress(ValueError):  # which saving reports
        return messages.address(entry).addr_spec
    return entry
