from functools import cached_property
from typing import Annotated, Any

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Concat, Left, StrIndex
from django.db.models.lookups import In
from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, field_validator

from console.audit import rewinds, trail
from console.audit.models import SEAL, Entry
from console.audit_reading import lookups, names
from console.common.errors import Invalid, Problem
from console.common.times import Instant, PeriodEnd
from console.common.wording import quoted
from console.fields import in_any_case

Typed = Annotated[str, AfterValidator(str.strip)]

# A target's first word, with the space that ends it.
_FIRST_WORD = Left(padded := Concat("target", Value(" ")), StrIndex(padded, Value(" ")))


class Narrowing(BaseModel):
    """Base of filter sets. A misspelt name is reported, so an empty result isn't read as “nothing happened”."""

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_absent(cls, value: Any, info: ValidationInfo) -> Any:
        return cls.model_fields[info.field_name or ""].get_default() if value == "" else value

    def unknown(self) -> list[Problem]:
        """A problem for each filter whose value matches no known name."""
        raise NotImplementedError

    def notes(self) -> list[str]:
        return [problem.message for problem in self.unknown()]

    def require_known(self) -> None:
        if problems := self.unknown():
            raise Invalid(" ".join(problem.message for problem in problems), problems)

    def asked(self) -> dict[str, Any]:
        """The values, for an export. It has no place for a note, so an unknown name is refused."""
        self.require_known()
        return self.model_dump()


class EntryFilters(Narrowing):
    """The filters of the audit trail's page, API and export."""

    actor: Typed | None = Field(default=None, description="A user name or a full name.")
    action: Typed | None = Field(default=None, description="One action, as in user.add, or a subject, as in user.")
    target: Typed | None = Field(default=None, description="Any part of its name or code.")
    since: Instant | None = None
    until: PeriodEnd | None = None

    def entries(self) -> QuerySet[Entry]:
        entries = Entry.objects.filter(rewinds.within(Entry, "at", self.since, self.until), self._of_target)
        if self.actor:
            actors = [in_any_case("actor", actor) for actor in self._actors.codes or [self.actor]]
            entries = entries.filter(Q(*actors, _connector=Q.OR))
        if (action := (self.action or "").lower()) and "." in action:
            return entries.filter(action=action)
        if action:
            entries = entries.filter(action__startswith=f"{action}.")
            if not SEAL.startswith(f"{action}."):
                entries = entries.exclude(action=SEAL)  # most entries are seals, and an index leaves them out
        return entries

    def worth_reading(self) -> QuerySet[Entry]:
        """Without the seals, which would bury what people did, unless they are asked for."""
        return self.entries() if self.action else self.entries().exclude(action=SEAL)

    def unknown(self) -> list[Problem]:
        problems = self._actors.problems("actor") if self.actor else []
        of_target = Entry.objects.filter(self._of_target)
        if self.target and not (of_target.exclude(action=SEAL).exists() or self.entries().filter(action=SEAL).exists()):
            problems.append(Problem("target", f"Nothing in the trail has {quoted(self.target)} in its name or code."))
        return problems

    @cached_property
    def _actors(self) -> lookups.Found:
        sought = lookups.folded(self.actor or "").strip("()")
        found = lookups.users(self.actor or "")
        others = [name for name in trail.NOT_USERS if lookups.folded(name).strip("()") == sought]
        return found._replace(codes=[*found.codes, *others])

    @cached_property
    def _of_target(self) -> Q:
        if not self.target:
            return Q()
        found = Q(target__icontains=self.target)
        for kind in names.KINDS.values():
            if codes := lookups.containing(kind, self.target):
                found |= kind.entries() & Q(In(_FIRST_WORD, [f"{code} " for code in codes]))
        return found
