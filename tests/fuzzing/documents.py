"""Schedules, fixed-width layouts and integration files, and what reads each."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from io import BytesIO
from pathlib import Path

import yaml

from console.common import yamlfiles
from console.common.validation import parse
from console.flows.checks import survey
from console.flows.definition import Flow
from console.flows.errors import StepError
from console.flows.formats import fixed
from console.flows.program import compile_flow
from console.flows.records.batches import Objects
from schedules.recurrence.definition import Definition
from schedules.recurrence.preview import preview
from schedules.recurrence.rules import boomi
from tests.fuzzing.languages import FIELDS
from tests.fuzzing.mutation import mutated, mutated_document, tokens_of
from tests.recurrence import inventing
from tests.recurrence.asking import calendar
from tests.recurrence.test_boomi import OBJECT

ROOT = Path(__file__).parents[2]
NOW = datetime(2027, 1, 4, 12, 41, 16, tzinfo=UTC)
ZONES = ["UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "Pacific/Kiritimati"]

_RULES = [inventing.ical] * 3 + [inventing.cron, inventing.advanced, inventing.simple, inventing.interval]
_RULES += [inventing.fixed_times, inventing.once]
_RULE_WORDS = ["SECONDLY", "YEARLY", "BYSETPOS", "BYWEEKNO", "COUNT", "UNTIL", "RRULE:", "DTSTART:", "MON", "JAN"]
_RULE_WORDS += ["@daily", *"LW#?*/-,;=&"]
_FILES = [
    yamlfiles.load((ROOT / "tests/upgrade/0.1.0/integration.yaml").read_bytes()),
    *yaml.safe_load(Path(__file__).with_name("integrations.yaml").read_bytes()),
]
_YAML_WORDS = ["&a ", "*a", "<<: ", "!!binary ", "? ", "- ", "---\n", "|\n", ": ", *tokens_of(str(_FILES))]


def schedule(random):
    start = NOW + timedelta(days=random.randint(-400, 400))
    rules = [random.choice(_RULES)(random, start, random.random() < 0.5) for _ in range(random.choice([1, 1, 1, 2]))]
    document = {"rules": rules, "time_zone": random.choice(ZONES)}
    optional = [{"from": f"{start:%Y-%m-%d %H:%M}"}, {"until": f"{start + timedelta(days=500):%d %b %Y}"}]
    optional += [{"calendar": "office", "on_closed_day": random.choice(["skip", "next", "previous"])}]
    optional += [{"deadline": {"at": "06:00"}, "day_starts_at": "22:00"}]
    for fields in optional:
        document |= fields if random.random() < 0.3 else {}
    if "expression" in rules[0] and random.random() < 0.6:
        rules[0]["expression"] = mutated(random, rules[0]["expression"], _RULE_WORDS)
    elif random.random() < 0.8:
        document = mutated_document(random, document)
    return {"document": document}


def preview_schedule(document):
    definition = parse(Definition, document)
    times = preview(definition, NOW, 5, business_days=calendar(country="DE") if definition.calendar else None).times
    instants = [time.timestamp() for time in times]
    assert instants == sorted(set(instants))
    assert parse(Definition, definition.model_dump(mode="json", by_alias=True)) == definition


def boomi_schedule(random):
    spoilt = json.dumps(mutated_document(random, OBJECT))
    return {"text": mutated(random, spoilt) if random.random() < 0.3 else spoilt}


def read_boomi(text):
    boomi.rules_from(text)


def layout(random):
    columns = []
    for name in random.sample(["number", "text", "time", "other", ""], random.randint(1, 3)):
        optional = {"align": random.choice(["left", "right"]), "fill": random.choice("0*-9 "), "decimals": 2}
        chosen = {key: value for key, value in optional.items() if random.random() < 0.25}
        columns.append({"name": name, "width": random.choice([1, 3, 12, 40]), **chosen})
    options = {
        "columns": columns,
        "encoding": random.choice(["utf-8", "utf-8", "cp1252", "utf-16", "shift_jis", "cp037"]),
        "widths_in": random.choice([None, "bytes", "characters"]),
    }
    texts = ["12", "-0", "12-", "1{", "ü給", ""]
    line = "".join(random.choice(texts).rjust(column["width"], random.choice(" 0")) for column in columns)
    text = "\n".join([line, mutated(random, line), line])
    return {
        "options": mutated_document(random, options) if random.random() < 0.4 else options,
        "content": text.encode(random.choice([options["encoding"]] * 5 + ["utf-8-sig", "utf-16"]), "replace"),
        "record": {name: random.choice(values) for name, values in FIELDS.items()},
    }


def use_layout(options, content, record):
    reading, writing = parse(fixed.FixedReadOptions, options), parse(fixed.FixedWriteOptions, options)
    if any(reading.problems()):
        return
    with suppress(StepError):
        content += b"".join(fixed.write([Objects([record])], list(record), writing))
    list(fixed.read(BytesIO(content), reading))


def integration_file(random):
    document = random.choice(_FILES)
    if random.random() < 0.7:
        return {"content": json.dumps(mutated_document(random, document), ensure_ascii=False).encode()}
    return {"content": mutated(random, yamlfiles.dump(document), _YAML_WORDS).encode()}


def compile_file(content):
    document = yamlfiles.load(content)
    survey.problems(document)
    flow = compile_flow(parse(Flow, document)).flow
    again = parse(Flow, yamlfiles.load(yamlfiles.dump(flow.document()).encode()))
    assert again.document()["steps"] == flow.document()["steps"]
    assert [each.default for each in again.parameters] == [each.default for each in flow.parameters]
