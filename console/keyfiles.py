"""The files in the home folder that hold the keys, unless the environment gives them."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

made_just_now: set[Path] = set()  # by this process, so nothing is stored under them yet


def new_key() -> str:
    return secrets.token_urlsafe(48)


def read(path: Path) -> str:
    """Makes the key if this is the first start."""
    if not path.exists():
        # Parts that start together must agree on one key, and a link either appears whole or fails.
        with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(new_key())
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
            made_just_now.add(path)
    return path.read_text().strip()
