"""Using a connection for a page. A child does it, so that no server or driver can hold up or crash the web server."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

from console import children
from console.connections.models import Connection
from console.connections.shared_state import StoredState
from console.connectors.base import Tested
from console.flows.errors import StepError
from console.flows.host import Halted
from console.isolation.hosts import shared_state
from console.isolation.tasks import ChildLost, Parent, Task

TIMEOUT_SECONDS = 60  # a backstop: each driver gives up sooner, and says more

T = TypeVar("T")


class Writing:
    """The `Control` of a child that writes for a page. With no lease to lose, only running out of time stops it."""

    def __init__(self, parent: Parent) -> None:
        self.check = self.before_write = parent.token.check
        self.sleep, self.cancelling = parent.token.sleep, parent.token.cancelling


def test(connection: Connection) -> Tested:
    """Raises StepError, as `ask` does."""
    return in_child(_test, connection)


def ask(connection: Connection, question: Callable[[Any], T]) -> T:
    """`question` gets the open driver. It is pickled, and so is its answer."""
    return in_child(_ask, connection, question)  # type: ignore[no-any-return]


def in_child(
    function: Callable[..., T], connection: Connection, *arguments: Any, seconds: int = TIMEOUT_SECONDS, **calls: Any
) -> T:
    """Calls `function(parent, connection, *arguments)` there. Raises StepError if the child is lost or too slow.

    `calls` are functions that it can have the parent call, by name.
    """
    served = SimpleNamespace(shared_state=StoredState(), **calls)
    task = Task(function, [connection, *arguments], served=served, connectors=[connection.type])
    try:
        return children.run_for_page(task, seconds)
    except Halted:
        raise StepError(f"“{connection.name}” did not answer within {seconds} seconds.") from None
    except ChildLost as cause:
        raise StepError(f"The process that used “{connection.name}” {cause}.") from None


def _test(parent: Parent, connection: Connection) -> Tested:
    with connection.taking_blame():
        return connection.configured().sharing(shared_state(parent)).test()


def _ask(parent: Parent, connection: Connection, question: Callable[[Any], T]) -> T:
    with connection.open(shared_state(parent)) as driver:
        return question(driver)
