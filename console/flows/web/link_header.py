"""Reads the Link header, by RFC 8288. The parser in HTTP libraries splits at every `;` and `=`, and so loses links."""

import re

_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_LINK = re.compile(rf"\s*(?:<([^<>]*)>|([^\s<;,]+))((?:{_QUOTED}|[^,])*)")
_PARAMETER = re.compile(rf";\s*([^\s=;]+)\s*(?:=\s*({_QUOTED}|[^;]*))?")


def next_link(header: str) -> str:
    for address, bare_address, rest in _LINK.findall(header):
        # Reversed, since the first of a name counts.
        parameters = {name.lower(): value.strip("\"' \t") for name, value in reversed(_PARAMETER.findall(rest))}
        if "next" in parameters.get("rel", "").lower().split():
            return str(address or bare_address).strip()
    return ""
