"""Bad values, and ways of spoiling a sound request with them. None is the address of a server or a real file."""

import re

from msgspec import Raw

from console.common import yamlfiles

NUMBERS = [
    *["0", "-1", "1.5", "32768", "2147483648", "9223372036854775807", "9223372036854775808", "-9223372036854775809"],
    *["9" * 40, "9" * 5000, "1e400", "1e-400", "1e999999999", "1e9999999999999999999999"],
]
TYPED_NUMBERS = [*NUMBERS, "NaN", "Infinity", "1,5", "1 000", "²", "١٢", "9999", "1"]
TIMES = [
    *["0001-01-01T00:00:00Z", "0001-01-01T00:00", "0001-01-01T00:00+14:00", "0001-01-01", "0027-01-05T09:00"],
    *["9999-12-31T23:59:59Z", "9999-12-31T23:59:59", "9999-12-31T23:59-12:00", "9999-12-31", "9999-12-01"],
    *["31.01.2027", "1/2/2027", "5 Jan 2027 9pm", "2027-02-30", "2027-03-28T02:30", "24:00", "1 Jan 2027 9:00 +99:99"],
]
TEXTS = [
    *[
        "",
        " ",
        "\x1f",  # a space to Python, and not to pydantic
        "a\x00b",
        "x" * 65,
        "ß" * 150,
        "İ" * 200,
        "x" * 3000,
        "long " * 12_000,
        "給与 مرحبا",
        "𝒳😀" * 30,
        "a\r\nb",
    ],
    *["-", "..", "a/b", "a.b.0", "%s {0} {", "<b>'\"\\", "{{", "{{ 1 / 0 }}", "{{ " + "(" * 300 + " }}", "[" * 2000],
]
SHAPES = [None, True, 7, [], {}, [None], [[]], ["x", "x"], {"": {}}, {"kind": []}, {"type": {}}]
DEEP = [Raw(b"[" * depth + b"]" * depth) for depth in (100, 400, 900)]
BODIES = [b"", b"null", b"7", b'"x"', b"[]", b"{", b"\xff\xfe", b'{"\\ud800": 1}', b"[" * 50_000, b" " * 2_000_001]
FILES = [
    *[
        b"",
        b"\x89PNG\r\n\x1a\n\x00",
        b"id,name\n1,Ada\n",
        "name: 給与".encode("utf-16"),
        b"- " * 2000,
        b"x" * 3_000_000,
    ],
    *[
        b"a: &a [*a]",
        b"a: 1\n---\nb: 2",
        b'name: "\\UFFFFFFFF"',
        b'name: "\\ud800"',
        b"? [a]\n: b",
        b"%YAML " + b"9" * 5000 + b".1\n---",
    ],
]


def text_like(value, random):
    """Mostly junk of the value's own kind, which gets furthest, and sometimes the value with one part changed."""
    value = str(value)
    if random.random() < 0.7:
        if re.match(r"\d{4}-\d\d|\d\d:\d\d", value):
            return random.choice(TIMES)
        if value.isdecimal():
            return random.choice(TYPED_NUMBERS)
    if len(parts := re.split(r"(\w+)", value)) > 3 and random.random() < 0.5:
        parts[random.randrange(1, len(parts), 2)] = random.choice(random.choice([TEXTS, TYPED_NUMBERS]))
        return "".join(parts)
    return random.choice(random.choice([TEXTS, TEXTS, TEXTS, TYPED_NUMBERS, TIMES]))


def spoilt_fields(fields, random):
    """A form or query string with one field changed, missing or repeated."""
    name = random.choice(list(fields))
    sound = fields[name]
    junk = text_like(sound[0] if sound else "", random)
    return fields | {name: random.choices([[junk], [], [*sound, junk], sound * 2], [12, 1, 1, 1])[0]}


def spoilt_document(document, random, *, as_json=True):
    """A document with one value, at any depth, changed or missing, or with a field too many."""
    return _spoil(document, random.choice(list(_paths(document))), random, as_json)


def _paths(value, path=()):
    yield path
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []:
        yield from _paths(value[key], (*path, key))


def _spoil(value, path, random, as_json):
    if path:
        copy = value.copy()
        if len(path) == 1 and random.random() < 0.07:
            del copy[path[0]]
        else:
            copy[path[0]] = _spoil(value[path[0]], path[1:], random, as_json)
        return copy
    if random.random() < 0.2:
        return random.choice(SHAPES + DEEP * as_json)
    if isinstance(value, dict):
        return value | {random.choice(TEXTS): random.choice(SHAPES)}
    if isinstance(value, list):
        return random.choice([[], value * 2, value * 60, [*value, random.choice(TEXTS)]])
    if as_json and random.random() < (0.8 if type(value) is int else 0.1):
        return Raw(random.choice(NUMBERS).encode())
    return text_like(value, random)


def spoilt_file(document, random):
    return random.choice(FILES) if random.random() < 0.3 else spoilt_document(document, random, as_json=False)


def as_file(content):
    return content if isinstance(content, bytes) else yamlfiles.dump(content).encode()
