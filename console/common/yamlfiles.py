"""The YAML files that people import and export."""

import re
from collections.abc import Sequence
from typing import Any

import yaml
from yaml.composer import Composer

from console.common.errors import Invalid, TooLarge

MAX_BYTES = 1_000_000
MAX_DEPTH = 60

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")  # which an escape in quotes can give
_CAUSES = {  # for what the parser says of the usual slips
    "found character that cannot start any token": "indent with spaces, and quote text that starts with @ ` or %",
    "mapping values are not allowed in this context": "a colon needs a plain space after it, or quotes if it is text",
}


class _Loader(Composer, yaml.CBaseLoader):
    """Keeps every scalar as text for the schema to type: YAML alone reads 0123 as 83, 17:30 as 1050 and no as false.

    libyaml parses, for speed. Its events are composed in Python, where aliases and deep nesting can be refused.
    """

    depth = 0

    def __init__(self, content: bytes) -> None:
        yaml.CBaseLoader.__init__(self, content)
        Composer.__init__(self)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event: Any = self.peek_event()
        mark = event.start_mark
        if self.check_event(yaml.AliasEvent):
            raise yaml.MarkedYAMLError(problem="text that starts with * needs quotes around it", problem_mark=mark)
        if self.depth >= MAX_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"it is nested more than {MAX_DEPTH} deep", problem_mark=mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_scalar(self, node: Any) -> Any:
        if _UNSTORABLE.search(node.value):
            raise yaml.MarkedYAMLError(
                problem="it holds a null character or half a character", problem_mark=node.start_mark
            )
        return node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="put quotes around {{ … }}", problem_mark=key.start_mark)
            if key.value in mapping:
                raise yaml.MarkedYAMLError(problem=f"“{key.value}” is given twice", problem_mark=key.start_mark)
            is_null = isinstance(value, yaml.ScalarNode) and not value.style and value.value in ("", "~", "null")
            mapping[self.construct_scalar(key)] = None if is_null else self.construct_object(value, deep=deep)
        return mapping


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
)


def load(content: bytes, *, max_bytes: int = MAX_BYTES) -> dict[str, Any]:
    if len(content) > max_bytes:
        raise TooLarge(f"The file is larger than {max_bytes // 1_000_000} MB.")
    try:
        document = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Invalid(f"The file can't be read{line}: {_CAUSES.get(error.problem or '', error.problem)}.") from None
    except (ValueError, OverflowError):
        raise Invalid("The file can't be read: a character code or a version number in it is out of range.") from None
    except yaml.YAMLError:
        raise Invalid("The file is not text. Choose a YAML file, saved as UTF-8.") from None
    if not isinstance(document, dict):
        raise Invalid("The file holds no named fields. Choose a YAML file like those that Export gives.")
    return document


def dump(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def dump_rows(name: str, rows: Sequence[dict[str, str]]) -> str:
    """A field that holds many rows, each on one line."""
    if not rows:
        return dump({name: []})
    document = {name: list(rows)}
    return yaml.dump(
        document, Dumper=yaml.CSafeDumper, default_flow_style=None, sort_keys=False, allow_unicode=True, width=2**30
    )
