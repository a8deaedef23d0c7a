"""Paths inside a connection: always relative, with `/` between folders, and with no way up."""

import posixpath
import re
import secrets

from console.flows.errors import StepError

MAX_NAME_BYTES = 255

_WRAPPED = re.compile(r"\.(gz|zip|bz2|xz|pgp|gpg|asc)\b", re.IGNORECASE)
_ENDING = re.compile(r"\.[a-z][a-z0-9]{0,4}", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_STRUCTURE = re.compile(r"[/\\\x00-\x1f\x7f]|\.(?=\.*[/\\])")


def inside(path: str) -> str:
    """The plain spelling of a path that someone typed; the connection's own folder is the empty path."""
    names = [name for name in re.split(r"[/\\]", path.strip()) if name not in ("", ".")]
    if re.match(r"\s*([/\\]|[A-Za-z]:[/\\])", path):
        fault = "A path starts inside the connection's folder, so it can't begin with a slash or a drive letter."
    elif ".." in names:
        fault = "A path can't leave the connection's folder with “..”."
    elif _CONTROL.search(path.strip()):
        fault = "A path can't hold a line break or another control character."
    elif any(len(name.encode(errors="replace")) > MAX_NAME_BYTES for name in names):
        fault = f"The name of a file or folder can be at most {MAX_NAME_BYTES} bytes long."
    else:
        return "/".join(names)
    raise StepError(fault, detail=f"{fault} The path is {path[:300]!r}.")


def as_name(value: str) -> str:
    """A value as part of one name, so that “A/B Ltd” makes no folder and “../x” leads nowhere."""
    return _STRUCTURE.sub("_", value)


def split_ending(path: str) -> tuple[str, str]:
    """As `splitext`, but what a file is wrapped in goes with its own ending: pay.csv.gz is pay and .csv.gz."""
    stem, ending = posixpath.splitext(path)
    while _WRAPPED.match(ending) and _ENDING.fullmatch(inner := posixpath.splitext(stem)[1]):
        stem, ending = stem.removesuffix(inner), inner + ending
    return stem, ending


def is_text(path: str) -> bool:
    """False for a name whose bytes are not UTF-8."""
    return path.isascii() or path == path.encode(errors="replace").decode()


def draft_beside(path: str) -> str:
    """A temporary name in the same folder, which programs that watch the folder ignore."""
    return posixpath.join(posixpath.dirname(path), f".tickwell-{secrets.token_hex(8)}.part")


def is_draft(name: str) -> bool:
    return name.startswith(".tickwell-")
