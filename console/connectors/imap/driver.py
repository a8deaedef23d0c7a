"""A mail folder as storage. Each message from a named sender is a folder, and its attachments are the files."""

import errno
import math
import posixpath
import stat
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC
from email.parser import BytesHeaderParser
from itertools import count
from typing import Any, NamedTuple

from imapclient import DELETED, IMAPClient

from console.common.wording import counted
from console.connectors.base import Tested
from console.connectors.imap.attachments import AttachedPart, attachments_in, decoded
from console.connectors.imap.declaration import MICROSOFT_365, Imap
from console.connectors.imap.senders import HEADERS, is_verified, named_sender
from console.connectors.imap.session import Session, find_folder
from console.flows.host import Control
from console.flows.records.files import File
from console.flows.storage.base import FileEntry, IfExists, Storage

PIECE = 4 << 20
PAGE = 200  # messages in one FETCH

_ABOUT = ["INTERNALDATE", "BODYSTRUCTURE", f"BODY.PEEK[HEADER.FIELDS ({' '.join(HEADERS)})]"]


class _Message(NamedTuple):
    uid: int
    sender: str
    is_trusted: bool
    arrived_ns: int
    attachments: dict[str, AttachedPart]


class Inbox(Storage):
    """Reading marks nothing as read. IMAP tells no attachment's true size, so entries have none."""

    has_bundles = True
    tells_sizes = False

    def __init__(self, settings: Imap, session: Session) -> None:
        super().__init__(settings.code, settings.name, f"imap:{settings.host}/{settings.username}/{settings.folder}")
        self._settings, self._session = settings, session
        self._messages: dict[str, _Message] = {}  # by folder name, which sorts in the order of arrival
        self._seen: set[int] = set()
        self._last_read: tuple[FileEntry, File] | None = None  # a file of unknown size is read twice

    def describe(self) -> str:
        messages = self.entries()
        files = sum(len(self._messages[message.path].attachments) for message in messages)
        found = f"The folder holds {counted(files, 'attachment')} from these senders."
        return " ".join([f"Signed in to {self._session.server} as {self._settings.username}.", found, *self.withheld()])

    def still_for(self, entry: FileEntry) -> float:
        return math.inf

    def withheld(self) -> list[str]:
        if not (doubted := sorted(name for name, message in self._messages.items() if not message.is_trusted)):
            return []
        return [
            f"Passed over {counted(len(doubted), 'message')} whose sender the mail server has not verified, and may be "
            f"forged. The latest, “{doubted[-1]}”, claims to be from {self._messages[doubted[-1]].sender}. "
            "Move such mail out of the folder, or have its sender set up SPF or DKIM."
        ]

    def bundled_with(self, entry: FileEntry) -> list[FileEntry]:
        return [other for other in self._files(posixpath.dirname(entry.path)) if other != entry]

    def _missing(self) -> None:
        """The session names a mail folder that is not there."""

    def _stat(self, path: str) -> FileEntry:
        """A message never changes, so the listing holds until a read finds that it has gone."""
        if found := [entry for entry in self._files(posixpath.dirname(path)) if entry.path == path]:
            return found[0]
        raise FileNotFoundError(errno.ENOENT, "")

    def _list(self, folder: str) -> list[FileEntry]:
        if folder:
            return self._files(folder)
        self._refresh()
        return [FileEntry(name, stat.S_IFDIR, 0, 0) for name, each in self._messages.items() if each.is_trusted]

    def _files(self, folder: str) -> list[FileEntry]:
        if not (message := self._messages.get(folder)) or not message.is_trusted:
            return []
        arrived = message.arrived_ns
        return [FileEntry(f"{folder}/{name}", stat.S_IFREG, 0, arrived, arrived) for name in message.attachments]

    def _refresh(self) -> None:
        present = self._session.ask(self._search)
        self._messages = {name: message for name, message in self._messages.items() if message.uid in present}
        new = sorted(present - self._seen)
        for start in range(0, len(new), PAGE):
            for uid, about in self._fetch(new[start : start + PAGE], _ABOUT).items():
                self._note(uid, about)
        self._seen = present

    def _search(self, client: IMAPClient) -> set[int]:
        """Only to fetch less, since the server looks for the text anywhere in the header."""
        client.noop()  # some servers show new mail only after this
        texts = [sender.removeprefix("@") for sender in self._settings.senders]
        return {uid for text in texts for uid in client.search(["UNDELETED", "FROM", text])}

    def _note(self, uid: int, about: dict[bytes, Any]) -> None:
        headers = BytesHeaderParser().parsebytes(_body_of(about) or b"")
        if not (sender := named_sender(headers, self._settings.senders)):
            return
        if attachments := attachments_in(about[b"BODYSTRUCTURE"]):
            at_microsoft = self._settings.host.lower() == MICROSOFT_365
            is_trusted = not self._settings.verify_senders or is_verified(headers, sender, at_microsoft=at_microsoft)
            arrived = about[b"INTERNALDATE"].astimezone(UTC)
            message = _Message(uid, sender, is_trusted, int(arrived.timestamp()) * 10**9, attachments)
            self._messages[f"{arrived:%Y-%m-%d %H.%M.%S} UTC {uid:06}"] = message

    def _fetch(self, uids: list[int], items: list[str]) -> dict[int, dict[bytes, Any]]:
        return self._session.ask(lambda client: dict(client.fetch(uids, items)))

    def _read(self, entry: FileEntry) -> Generator[bytes]:
        if not self._last_read or self._last_read[0] != entry:
            folder, name = posixpath.split(entry.path)
            section, encoding = self._messages[folder].attachments[name]
            self._last_read = entry, File(name, decoded(self._pieces(folder, section), encoding))
        yield from self._last_read[1].chunks()

    def _pieces(self, folder: str, section: str) -> Iterator[bytes]:
        uid = self._messages[folder].uid
        for start in count(0, PIECE):
            piece = _body_of(self._fetch([uid], [f"BODY.PEEK[{section}]<{start}.{PIECE}>"]).get(uid, {}))
            yield piece or b""
            if piece is None or len(piece) < PIECE:
                break
        # Of a message that another program has just removed, a server gives nothing, and no error.
        if not self._session.ask(lambda client: client.noop() and client.search(["UID", uid])):
            del self._messages[folder]
            raise FileNotFoundError(errno.ENOENT, "")
        if piece is None:
            raise OSError(None, "the server did not give all of it")

    def _put(self, path: str, chunks: Iterable[bytes], control: Control, if_exists: IfExists) -> str:
        raise OSError(None, "an inbox only receives files. Send them with an Email connection")

    def _move(self, entry: FileEntry, path: str) -> None:
        uid = self._messages[posixpath.dirname(entry.path)].uid

        def move(client: IMAPClient) -> None:
            target, exists = find_folder(client, posixpath.dirname(path))
            if target == self._session.folder:
                raise IMAPClient.Error("that is the folder which the message is in")
            if not exists:
                client.create_folder(target)
                client.subscribe_folder(target)  # or mail programs would not show it
            if client.has_capability("MOVE"):
                client.move([uid], target)
            else:
                client.copy([uid], target)
                _expunge(client, uid)

        self._session.ask(move)
        del self._messages[posixpath.dirname(entry.path)]

    def _delete(self, entry: FileEntry) -> None:
        uid = self._messages[posixpath.dirname(entry.path)].uid
        self._session.ask(lambda client: _expunge(client, uid))
        del self._messages[posixpath.dirname(entry.path)]


def _body_of(fetched: dict[bytes, Any]) -> bytes | None:
    """Servers differ in how they spell the name of what was asked for."""
    return next((value for name, value in fetched.items() if name.startswith(b"BODY[")), None)


def _expunge(client: IMAPClient, uid: int) -> None:
    """Without UIDPLUS it is only marked, since EXPUNGE would take every marked message."""
    client.add_flags([uid], [DELETED], silent=True)
    if client.has_capability("UIDPLUS"):
        client.uid_expunge([uid])


@contextmanager
def connect(settings: Imap, *, testing: bool = False) -> Iterator[Inbox]:
    with closing(Session(settings, testing=testing)) as session:
        yield Inbox(settings, session)


def test(settings: Imap) -> Tested:
    with connect(settings, testing=True) as inbox:
        return Tested(inbox.describe())
