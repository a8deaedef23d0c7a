"""What earlier runs sent to one target, held in a temporary database so that memory stays flat."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from console.flows.deliveries.entries import WHOLE, LogEntry, delivery_of
from console.flows.deliveries.identities import KEY, NO_KEY, VERSION, packed, unpacked

_TABLES = """
    CREATE TABLE effects (position INTEGER PRIMARY KEY, id, run, is_resumable, size, about, reply, is_unanswered);
    CREATE TABLE records (identity, key, version, effect, place, is_unknown, is_binding, is_taken DEFAULT 0);
    CREATE TABLE read_now (identity PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE last_now (key PRIMARY KEY, identity) WITHOUT ROWID;
"""
_INDEXES = """
    CREATE INDEX by_identity ON records (identity, is_taken, is_unknown DESC, is_binding DESC);
    CREATE INDEX by_key ON records (key) WHERE key NOT NULL;
    CREATE INDEX by_effect ON records (effect);
    CREATE INDEX by_id ON effects (id);
    CREATE INDEX by_about ON effects (about);
"""


class Earlier(NamedTuple):
    """The effect with which an earlier run sent a record."""

    id: str
    run: int
    is_unknown: bool = False
    is_binding: bool = True
    is_resumable: bool = False
    size: int = 1  # how many records it had
    place: int = 0  # this record's, among those
    position: int = 0  # in the log, of the part that has it

    @property
    def delivery(self) -> str:
        return delivery_of(self.id, self.place)


class Index:
    def __init__(self, entries: Iterable[LogEntry]) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)  # it has no name, and can't be left behind
        self._database.executescript(_TABLES)
        self._knows_read = False
        for entry in entries:
            self._add(entry)
        self._database.executescript(_INDEXES)

    @classmethod
    def load(cls, read: Callable[[int], Sequence[LogEntry]]) -> "Index | None":
        """None if nothing was sent, as is usual. `read` gives the entries after a position."""

        def entries(page: Sequence[LogEntry]) -> Iterator[LogEntry]:
            while page:
                yield from page
                page = read(page[-1].position)

        return cls(entries(first)) if (first := read(0)) else None

    def _add(self, entry: LogEntry) -> None:
        identities = unpacked(entry.identities)
        effect = entry.position, entry.id, entry.run, entry.is_resumable, len(identities), entry.about, entry.reply
        self._database.execute("INSERT INTO effects VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*effect, entry.is_unknown))
        self._database.executemany(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, 0)",
            (
                (
                    identity,
                    *_keyed(identity),
                    entry.position,
                    place,
                    entry.is_unknown and place not in entry.answers,
                    entry.is_binding,
                )
                for place, identity in enumerate(identities)
                if entry.answers.get(place, True)
            ),
        )

    def take(self, identity: str, *, is_last: bool, held: Collection[str], since_run: int) -> Earlier | None:
        """Each record in the log stands for one, so of three equal records with two delivered, one is still to go.

        The last of a key counts only if no other version was sent since: after B and C, the target lacks B.
        `held` are the deliveries that have already stood for a record. What arrived before `since_run` was deleted.
        """
        key, version = _keyed(identity)
        since = self._last_other(key, version) if key and is_last else 0
        while found := self._database.execute(
            "SELECT records.rowid, id, run, is_unknown, is_binding, is_resumable, size, place, position "
            "FROM records INDEXED BY by_identity JOIN effects ON position = effect "
            "WHERE identity = ? AND is_taken = 0 AND records.rowid > ? AND (run >= ? OR is_unknown) "
            "ORDER BY is_unknown DESC, is_binding DESC, records.rowid LIMIT 1",
            [identity, since, since_run],
        ).fetchone():
            self._database.execute("UPDATE records SET is_taken = 1 WHERE rowid = ?", found[:1])
            if (earlier := Earlier(*found[1:])).delivery not in held and earlier.id not in held:
                return earlier
        return None

    def _last_other(self, key: str, version: str | None) -> int:
        query = "SELECT max(rowid) FROM records WHERE key = ? AND version != ?"
        return self._database.execute(query, [key, version]).fetchone()[0] or 0

    def first_run(self, identity: str) -> int:
        """The first that delivered this, or 0."""
        query = "SELECT min(run) FROM records JOIN effects ON position = effect WHERE identity = ? AND NOT is_unknown"
        return self._database.execute(query, [identity]).fetchone()[0] or 0

    def note_sent(self, identity: str) -> None:
        """This run is about to send a version of a key."""
        if (keyed := _keyed(identity))[0]:
            self._database.execute("INSERT INTO records (key, version) VALUES (?, ?)", keyed)

    def is_unknown(self, identity: str) -> bool:
        """Whether it may have arrived, even if another record has been taken for it."""
        query = "SELECT 1 FROM records WHERE identity = ? AND is_unknown"
        return bool(self._database.execute(query, [identity]).fetchone())

    def has_key(self, identity: str) -> bool:
        query = "SELECT 1 FROM records WHERE key = ? AND identity NOT NULL"
        return bool(self._database.execute(query, [identity[KEY]]).fetchone())

    def note_order(self, identities: Iterable[str]) -> None:
        self._database.executemany(
            "INSERT OR REPLACE INTO last_now VALUES (?, ?)", ((each[KEY], each) for each in identities)
        )

    def is_last(self, identity: str) -> bool:
        """By the order that was noted, if any was."""
        found = self._database.execute("SELECT identity FROM last_now WHERE key = ?", [identity[KEY]]).fetchone()
        return not found or found[0][VERSION] == identity[VERSION]

    def take_reply(self, earlier: Earlier) -> str | None:
        """That of its own part, as each turn of a transaction's loop has one, or else that of the whole effect."""
        query = "SELECT 1 FROM effects WHERE position = ? AND reply IS NOT ''"
        has_own = self._database.execute(query, [earlier.position]).fetchone()
        where, which = ("position = ?", [earlier.position]) if has_own else ("id = ?", [earlier.id])
        replies = [reply for (reply,) in self._database.execute(f"SELECT reply FROM effects WHERE {where}", which)]
        self._database.execute(f"UPDATE effects SET reply = '' WHERE {where}", which)
        return None if None in replies else "".join(replies)

    def untaken(self) -> list[Earlier]:
        """The effects that were delivered, and whose records this run has not met."""
        query = (
            "SELECT id, run FROM effects JOIN records ON effect = position WHERE is_binding "
            "GROUP BY position HAVING NOT max(is_taken) AND NOT max(is_unknown) ORDER BY position"
        )
        return [Earlier(*row) for row in self._database.execute(query)]

    def unmet(self) -> dict[int, bytes]:
        """By position, the delivered records of whose keys this run has met no version."""
        found = self._database.execute(
            "SELECT effect, group_concat(identity, ' ') FROM records JOIN effects ON position = effect "
            "WHERE key NOT NULL AND about != ? AND key NOT IN ("
            "SELECT key FROM records LEFT JOIN effects ON position = effect "
            "WHERE key NOT NULL AND (is_taken OR identity IS NULL OR is_unanswered)) GROUP BY effect",
            [WHOLE],
        )
        return {position: packed(identities.split()) for position, identities in found}

    def has_one_part(self, id: str) -> bool:
        return len(self._database.execute("SELECT 1 FROM effects WHERE id = ?", [id]).fetchall()) == 1

    def replaced(self, about: str, read_now: Iterable[str]) -> list[str]:
        """The one effect that was about this, if its record is no longer among those that the source gives."""
        found = self._database.execute(
            "SELECT id, identity FROM effects JOIN records ON effect = position WHERE about = ? LIMIT 2", [about]
        ).fetchall()
        if len(found) != 1:
            return []
        if not self._knows_read:
            self._database.executemany("INSERT OR IGNORE INTO read_now VALUES (?)", ((each,) for each in read_now))
            self._knows_read = True
        [(id, identity)] = found
        return (
            [] if self._database.execute("SELECT 1 FROM read_now WHERE identity = ?", [identity]).fetchone() else [id]
        )

    def close(self) -> None:
        self._database.close()


def _keyed(identity: str) -> tuple[str | None, str | None]:
    return (None, None) if identity.startswith(NO_KEY) else (identity[KEY], identity[VERSION])
