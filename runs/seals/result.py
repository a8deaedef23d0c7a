"""What a verification has found so far. It is plain data, so that a page can carry it from one step to the next."""

import re

import msgspec

from console.audit.chain import ORIGIN
from console.common.errors import Invalid

MAX_FAULTS = 20


class Fault(msgspec.Struct):
    entry: int | None
    detail: str
    run: int | None = None
    integration: str | None = None  # its code
    user: str | None = None


class Verification(msgspec.Struct):
    kept_head: str = ""  # a head hash from some earlier time, which the chain must still hold
    kept_head_entry: int | None = None

    number: int = 0  # the last entry that was checked
    hash: str = ORIGIN
    runs: int = 0
    unsealed_runs: int = 0
    faults: list[Fault] = []
    notes: list[str] = []  # what a reader should know, though it is no fault now
    is_done: bool = False

    # By sealed table
    bookmarks: dict[str, str] = {}
    unlisted: dict[str, dict[int, int | None]] = {}  # rows in no seal so far, and the entry that should list each

    @classmethod
    def expecting(cls, head: str) -> "Verification":
        found = re.search(r"\b[0-9a-f]{64}\b", head.lower())
        if head.strip() and not found:
            raise Invalid.at("head", "A check code is 64 digits and letters from a to f. Paste the whole of it.")
        return cls(found[0] if found else "")

    @property
    def is_intact(self) -> bool:
        return not self.faults

    def fault(self, entry: int | None, detail: str) -> None:
        self.add(Fault(entry, detail))

    def add(self, fault: Fault) -> None:
        if len(self.faults) < MAX_FAULTS:
            self.faults.append(fault)

    def note(self, text: str) -> None:
        """Keeps the newest."""
        self.notes = [*self.notes, text][-MAX_FAULTS:]

    @property
    def summary(self) -> str:
        if self.faults:
            return self.faults[0].detail
        kept = f" The check code that you gave is that of entry {self.kept_head_entry}." if self.kept_head else ""
        return (
            "The trail is intact, and users, grants and schedules are as it says. "
            f"Entries checked: {self.number:,}. Finished runs checked: {self.runs:,}.{kept}"
        )
