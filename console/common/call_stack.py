"""Reserves room for Python's frames, so that deep calls make no system calls.

CPython keeps frames in chunks of 16 KB. It maps a chunk when a call crosses into it, and unmaps it on the return, so a
loop at that depth pays for two system calls and a page fault in each turn. Templates and the ORM often run that deep.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def call_with_room(function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    return function(*args, **kwargs)


# A frame of just over 512 KB gets a chunk of 1 MB, and the frames that it calls share the rest.
call_with_room.__code__ = call_with_room.__code__.replace(co_stacksize=2**16)
