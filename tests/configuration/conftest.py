import pytest

from console.common import yamlfiles
from tests.support.feeds import HELLO, ical

DAILY = ical("FREQ=DAILY;BYHOUR=9;BYMINUTE=0")
LOOKUP = [{"id": "say", "type": "message", "text": '{{ "007" | lookup("rates", "Rate") }}'}]
RATES = {
    "name": "Rates",
    "columns": [{"name": "Code"}, {"name": "Rate", "type": "number"}, {"name": "Note"}],
    "rows": [{"Code": "007", "Rate": "1.250", "Note": "null"}, {"Code": "no", "Note": "Zoë:\n two lines"}],
}
SERVICE = {"type": "http", "base_url": "https://erp.example.com", "auth": {"kind": "bearer", "token": "s3cret-token"}}


def flow(name="Feed", steps=HELLO, **fields):
    return {"name": name, "steps": steps, **fields}


def runs(code):
    return [{"id": "next", "type": "run_integration", "integration": code}]


def waits_for(code):
    return DAILY | {"wait_for": [{"integration": code}]}


def company():
    """Each file that refers to another sorts before it."""
    return {
        "alert-rules/failures.yaml": {"name": "Failures", "label": "Finance", "connection": "erp"},
        "calendars/office.yaml": {"country": "DE", "closed": ["2027-12-24"]},
        "connections/erp.yaml": SERVICE,
        "integrations/A.yaml": flow("First", runs("C"), labels=["Finance"], schedule=waits_for("B")),
        "integrations/B.yaml": flow("Second", LOOKUP, schedule=DAILY | {"calendar": "office"}),
        "integrations/C.yaml": flow("Third"),
        "tables/rates.yaml": RATES,
    }


def texts(files):
    return {path: each if isinstance(each, str) else yamlfiles.dump(each) for path, each in files.items()}


def apply(api, files, *, status=200, query="", **options):
    return api.post(f"/configuration/apply{query}", {"files": texts(files), **options}, status=status)


def faults(reply):
    return {each["field"]: each["message"] for each in reply["errors"]}


def lines(reply):
    return {each["file"]: each["lines"] for each in reply["differences"]}


@pytest.fixture
def exported(engine, api):
    apply(api, company())
    return api.get("/configuration")["files"]
