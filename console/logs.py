"""Log lines. Each carries the time, the level and, during a run, its id, so that one search finds all of a run's."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_run: ContextVar[int | None] = ContextVar("run", default=None)


@contextmanager
def about_run(run_id: int) -> Iterator[None]:
    token = _run.set(run_id)
    try:
        yield
    finally:
        _run.reset(token)


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        run_id, text = _run.get(), record.getMessage()
        if record.exc_info and (error := record.exc_info[1]):
            handles_records = run_id or record.name.startswith("runs.worker")
            text += "\n" + "".join(_redacted(error) if handles_records else traceback.format_exception(error))
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        start = f"{time} {record.levelname} {record.name}{f' run={run_id}' if run_id else ''}: "
        return "\n".join(start + line for line in text.splitlines())


def _redacted(error: BaseException) -> list[str]:
    """The stack and the error's type, without its message, which may quote a record or a secret."""
    return [*traceback.format_tb(error.__traceback__), type(error).__name__]
