"""Finds the records, and other things, in a reply."""

from io import BytesIO
from typing import Any

from console.flows.errors import StepError
from console.flows.formats import FORMATS
from console.flows.formats.base import Reading, Unreadable
from console.flows.values import Record, kind_of
from console.flows.web import NOT_JSON, Call, Reply
from console.wording import no_such, quoted

ABSENT = object()

_FORMATS = {format.media_type: format for name, format in FORMATS.items() if name in ("csv", "jsonl", "xml")}
_FORMATS["text/xml"] = FORMATS["xml"]


def follow(data: Any, path: str) -> tuple[Any, Any, str]:
    """What lies at a dotted path, or ABSENT; then the last thing on the way there, and the rest of the path from it.

    A name may itself hold dots, as `@odata.nextLink` does, and a number is a place in a list, with -1 for the last.
    """
    if type(data) is dict and path in data:
        return data[path], data, path
    name, _, rest = path.partition(".")
    if type(data) is dict and name in data:
        return follow(data[name], rest)
    if type(data) is list and name.removeprefix("-").isdecimal() and -len(data) <= int(name) < len(data):
        return follow(data[int(name)], rest) if rest else (data[int(name)], data, name)
    return ABSENT, data, path


def require(data: Any, path: str) -> Any:
    value, holder, rest = follow(data, path)
    if value is ABSENT:
        cause = f"The reply has nothing at {quoted(path)}."
        real = (
            no_such("field", rest.partition(".")[0], holder) if type(holder) is dict else f"It has {kind_of(holder)}."
        )
        raise StepError(cause, detail=f"{cause} {real}")
    return value


def records_in(reply: Reply, path: str, call: Call) -> list[Record]:
    if reply.data is NOT_JSON:
        return _other_records(reply, path, call)
    found = require(reply.data, path) if path else reply.data
    if path and found is not None and type(found) not in (list, dict):
        raise StepError(f"At {quoted(path)} the reply has {kind_of(found)}, not a list of records.")
    items = found if type(found) is list else [] if found is None else [found]
    return [item if type(item) is dict else {"value": item} for item in items]


def _other_records(reply: Reply, path: str, call: Call) -> list[Record]:
    if call.method != "GET" and not path:
        return [{"status": reply.status, "text": reply.text}]
    if reply.status == 204 or not (reply.text.strip() or path):
        return []
    if format := _FORMATS.get(reply.media_type):
        try:
            batches = format.read(BytesIO(reply.text.encode()), Reading(records=path))
            return [record for batch in batches for record in batch.records()]
        except Unreadable as fault:
            raise fault.naming("The reply") from None
    if reply.media_type == "text/plain" and not path and not reply.text.lstrip().startswith(("{", "[")):
        return [{"status": reply.status, "text": reply.text}]
    cause = "The reply is not valid JSON."
    if reply.media_type == "text/html":
        cause = "The reply is a web page, not JSON. Check the path and the connection's sign-in."
    raise StepError(cause, detail=f"{cause} It begins: {quoted(reply.text)}")
