"""What is remembered of a file, under its path. It is stored, so the way in which it is spelt must not change."""

from typing import NamedTuple, Self

FORGOTTEN = ""


class FileFingerprint(NamedTuple):
    size: int
    modified_ns: int
    changed_ns: int
    checksum: int
    is_kept: bool = True  # the file was left where it was

    @classmethod
    def parse(cls, text: str) -> Self:
        size, modified_ns, changed_ns, checksum, *gone = text.split()
        return cls(int(size), int(modified_ns), int(changed_ns), int(checksum), not gone)

    def __str__(self) -> str:
        return f"{self.size} {self.modified_ns} {self.changed_ns} {self.checksum}{'' if self.is_kept else ' gone'}"
