from hashlib import sha256
from io import BytesIO
from zipfile import ZipFile

from console.accounts import users
from console.audit import chain, trail
from console.common import exactjson
from console.integrations import deployments, parameters
from runs.operations.connections import editing
from tests.support.clients import Api, add_user, signed_in
from tests.support.feeds import Feed

WEB = {"type": "http", "base_url": "https://example.invalid", "granted_to": {"roles": ["ServiceDeveloper"]}}


def brief(api):
    names = ["action", "basis", "proposed_by", "approved_by", "ticket", "reviewed_by"]
    return [" ".join(filter(None, map(line.get, names))) for line in api.get("/reports/changes")["items"]]


def test_each_change_is_listed_with_its_people(company):
    company.approved("PATCH", "/integrations/FEED/parameters?ticket=CHG-1", {"p": "one"})
    company.feed.submit()
    company.feed.post("schedule/pause")
    urgent = company.propose("POST", "/integrations/FEED/schedule/resume")
    company.admin.post(f"{urgent}/emergency", {"comment": "Payday"})
    company.eve.post(f"{urgent}/review")
    company.eve.post(f"{company.set_parameter('never')}/reject")
    company.approved("PUT", "/runtimes/default", {"needs_approval": False}, by=company.admin)
    company.dev.patch("/integrations/FEED/parameters", {"p": "free"})

    auditor = add_user("ida", "Auditor")
    assert brief(Api(auditor)) == [
        "runtime.change immediate ada",
        "parameters.set approved dev eve CHG-1",
        "schedule.pause immediate dev",
        "schedule.resume emergency dev ada eve",
        "runtime.change approved ada eve",
    ]
    assert "Each change is accounted for" in signed_in(auditor).get("/reports/changes/").text


def test_what_got_past_the_gate_is_flagged(company, admin):
    company.admin.put("/connections/web", WEB)
    Feed(company.dev, [{"id": "call", "type": "http", "connection": "web", "path": "/"}], code="CALL", activate=False)
    company.approved("POST", "/integrations/CALL/activate")
    with trail.witnessed(lambda _: None):  # as an operation that lacks its mark would
        parameters.change(deployments.find("FEED"), {"p": "unseen"}, by=users.named("dev"))
        editing.save("web", WEB | {"base_url": "https://other.invalid"}, by=admin)
        editing.save("unused", WEB, by=admin)

    assert brief(company.admin)[2:] == ["parameters.set not_approved dev", "connection.change not_approved ada"]


def test_one_download_holds_the_reports_the_verification_and_the_head(company):
    company.approve(company.set_parameter())
    _, content = company.admin.send("GET", "/api/v1/reports/evidence", b"")

    with ZipFile(BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    verification = exactjson.decode(files["verification.json"])
    assert verification["intact"]
    assert verification["head"] == files["head.txt"].decode().strip() == chain.head().hash
    assert b"parameters.set" in files["changes.csv"]
    assert b"change.approve" in files["audit-trail.csv"]
    sums = files.pop("SHA256SUMS").decode().splitlines()
    assert sums == [f"{sha256(data).hexdigest()}  {name}" for name, data in files.items()]
    assert {"due-times.csv", "records.csv", "roles.csv"} < files.keys()
