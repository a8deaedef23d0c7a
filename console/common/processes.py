"""What a long-lived process asks of Linux. Elsewhere these do nothing."""

from contextlib import suppress
from ctypes import CDLL
from pathlib import Path


def name_process(name: str) -> None:
    """For `ps` and `top`, where a fork would look the same as its parent."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"tickwell-{name}")


def release_freed_memory() -> None:
    """The C library keeps what was freed, such as the 16 MB that stretching a key takes."""
    with suppress(AttributeError):
        CDLL(None).malloc_trim(0)
