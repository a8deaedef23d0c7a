"""The mark on an operation that may need approval. The gate itself is `runs/approvals/gate.py`.

The gate must know of schedules and runs, and so stands above some of the operations that it guards. A setting names it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.conf import settings
from django.utils.module_loading import import_string

P = ParamSpec("P")
T = TypeVar("T")


class ApprovalNeeded(Exception):
    """Nothing was changed. Whoever answers the request stores this as a proposal.

    It is no Refusal, so that it passes the forms that show those.
    """

    def __init__(self, parts: Sequence[Any], notes: Sequence[str] = ()) -> None:
        super().__init__("This needs approval. Make the change in the console or through the API.")
        self.parts = list(parts)  # one for each operation
        self.notes = list(notes)  # what became of the rest of the request


def proposable(operation: Callable[P, T]) -> Callable[P, T]:
    """If the operation would change what a runtime with approval does, it raises ApprovalNeeded instead.

    It takes `by`, and acts on nothing but the database, since it is rolled back and called again once approved. Its
    other arguments are rows, or values that pydantic can read by their annotations. One that calls others is proposed,
    and applied, as a whole.
    """

    @wraps(operation)
    def gated(*args: P.args, **kwargs: P.kwargs) -> T:
        return import_string(settings.APPROVAL_GATE)(operation, args, kwargs)  # type: ignore[no-any-return]

    return gated


class Deferred:
    """Lets a request go on with what is immediate, and proposes the rest as one change when the block ends."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.notes: list[str] = []

    def __enter__(self) -> "Deferred":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self.parts and not failure:
            raise ApprovalNeeded(self.parts, self.notes)

    @contextmanager
    def part(self) -> Iterator[None]:
        try:
            yield
        except ApprovalNeeded as needed:
            self.parts += needed.parts
            self.notes += needed.notes
