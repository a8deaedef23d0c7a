"""Optimistic locking: a change names the version that it was made from, and is refused if another is stored."""

from collections.abc import Collection
from typing import Any, NamedTuple, TypeAlias

from django.utils.crypto import salted_hmac

from console.common import exactjson
from console.common.errors import StaleEdit

ANY_VERSION = "*"
SALT = "console.locking"  # clients hold ETags, which must not follow this module if it moves

# The versions that a change may replace. With None, it replaces whatever is there.
Seen: TypeAlias = Collection[str] | None


def digest(content: Any) -> str:
    """Keyed, so that it gives away nothing of a secret in the content."""
    return salted_hmac(SALT, exactjson.encode(content), algorithm="sha256").hexdigest()[:32]


class Snapshot(NamedTuple):
    """Something that people edit, as it was when it was read."""

    content: Any  # None if there is no such thing
    target: str = ""  # its name in the audit trail
    actions: Collection[str] = ()  # the audit actions that change it

    @property
    def version(self) -> str:
        return digest(self.content)

    def require(self, seen: Seen) -> None:
        """Call this on a snapshot that was taken under the row's lock."""
        if seen is None or self.version in seen or (ANY_VERSION in seen and self.content is not None):
            return
        raise StaleEdit(f"This has been {'deleted' if self.content is None else 'changed'} since it was read.")


MISSING = Snapshot(None)
