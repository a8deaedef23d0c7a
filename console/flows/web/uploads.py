"""Files in a request's body. The body holds a marker for each, and the file is read only as the request is sent."""

import re
from collections.abc import Iterator, Mapping
from secrets import token_hex
from typing import Any

from console.flows.records.files import File
from console.flows.records.values import as_text

_MARKER = re.compile(rb"(FILE_[0-9a-f]{32})")


class Uploads(dict[bytes, File]):
    """By marker, which no record can hold by design or by chance."""

    def mark(self, file: File) -> str:
        self[(marker := f"FILE_{token_hex(16)}").encode()] = file
        return marker

    def within(self, value: Any) -> Any:
        """For JSON or XML, where only base64 needs no escaping. Any other file stands for its text."""
        if type(value) is dict:
            return {name: self.within(item) for name, item in value.items()}
        if type(value) is list:
            return list(map(self.within, value))
        return self.mark(value) if type(value) is File and value.is_base64 else value

    def multipart(self, fields: Mapping[str, Any]) -> tuple[str, str]:
        """The body and its media type, by RFC 7578."""
        boundary, body = token_hex(16), ""
        for name, value in fields.items():
            head = f"Content-Disposition: form-data; name={_quoted(name)}"
            if type(value) is File and not value.is_base64:
                head += f"; filename={_quoted(value.name or name)}\r\nContent-Type: {value.media_type}"
            elif type(value) in (dict, list):
                head += "\r\nContent-Type: application/json"
            content = self.mark(value) if type(value) is File else as_text(self.within(value))
            body += f"--{boundary}\r\n{head}\r\n\r\n{content}\r\n"
        return f"{body}--{boundary}--\r\n", f"multipart/form-data; boundary={boundary}"

    def size_of(self, body: bytes) -> int:
        return sum(self[part].size if part in self else len(part) for part in _MARKER.split(body))

    def chunks_of(self, body: bytes) -> Iterator[bytes]:
        for part in filter(None, _MARKER.split(body)):
            yield from self[part].chunks() if part in self else [part]

    def outline_of(self, body: str) -> str:
        """For a trace."""
        for marker, file in self.items():
            body = body.replace(marker.decode(), f"({file.name}{' in base64' * file.is_base64}, {file.size:,} bytes)")
        return body


def _quoted(name: str) -> str:
    """As browsers do."""
    return '"' + name.replace('"', "%22").replace("\r", "%0D").replace("\n", "%0A") + '"'
