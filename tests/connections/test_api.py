import pytest

from console.accounts.roles import Role
from console.connections import grants
from console.integrations.models import Deployment, Integration, Version
from console.runtimes import Runtime
from tests.support.clients import Api, add_user


def used_by(code, name, *, active):
    integration = Integration.objects.create(code=code, name=name, draft={}, connections=[] if active else ["g"])
    if active:
        version = Version.objects.create(integration=integration, number=1, definition={}, connections=["g"])
        runtime, _ = Runtime.objects.get_or_create(code="default")
        Deployment.objects.create(integration=integration, runtime=runtime, version=version)
    return integration


def test_what_is_got_can_be_put_back_and_holds_no_secret(api, gadget):
    saved = api.put("/connections/g", gadget | {"granted_to": {"roles": ["ServiceUser"], "users": ["ADA"]}})
    assert saved["granted_to"] == {"roles": ["ServiceUser"], "users": ["ada"]}
    assert api.put("/connections/g", api.get("/connections/g")) == saved
    assert api.get("/connections")["items"] == [saved]
    assert "s3cret" not in str([saved, api.get("/audit")])


def test_a_test_gives_its_verdict(api, gadget):
    api.put("/connections/g", gadget)
    assert api.post("/connections/g/test") == {"ok": True, "message": "It answers."}
    api.put("/connections/g", gadget | {"host": "down.example"})
    assert "It refused •••." in api.post("/connections/g/test", status=422)["detail"]


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"type": "pigeon"}, "type"),
        ({"hots": "x"}, "hots"),
        ({"auth": {"kind": "key"}}, "auth.value"),
        ({"auth": {"kind": "key", "value": ""}}, "auth.value"),
        ({"auth": "s3cret"}, "auth"),
        ({"code": "other"}, "code"),
        ({"granted_to": {"users": ["nobody"]}}, "granted_to.users"),
    ],
)
def test_a_fault_is_named_and_nothing_is_saved(api, gadget, change, field):
    refusal = api.put("/connections/g", gadget | change, status=422)
    assert [error["field"] for error in refusal["errors"]] == [field]
    assert "s3cret" not in str(refusal)
    api.get("/connections/g", status=404)


def test_a_body_that_is_no_document(api):
    api.put("/connections/g", [], status=422)
    api.put("/connections/g", status=422)


def test_codes_differ_by_more_than_letter_case(api, gadget):
    api.put("/connections/g", gadget)
    api.put("/connections/G", gadget, status=409)


def test_one_that_an_active_version_uses_is_not_deleted(api, gadget):
    api.put("/connections/g", gadget)
    used_by("IDEA", "An idea", active=False)
    payroll = used_by("PAY", "Payroll", active=True)
    assert api.get("/connections/g/uses")["items"] == [
        {"code": "IDEA", "name": "An idea", "active": False},
        {"code": "PAY", "name": "Payroll", "active": True},
    ]
    assert "First deactivate “Payroll” (PAY)." in api.delete("/connections/g", status=409)["detail"]
    api.put("/connections/g", {"type": "database", "url": "mysql://h/d"}, status=409)
    payroll.deployments.update(version=None)
    api.delete("/connections/g")
    assert api.get("/connections")["items"] == []


def test_a_builder_sees_only_the_names_of_those_granted(api, gadget):
    builder = add_user("bo", Role.DEVELOPER)
    for code, granted in {"a": {"users": ["bo"]}, "b": {"roles": [Role.DEVELOPER]}, "c": {}}.items():
        api.put(f"/connections/{code}", gadget | {"granted_to": granted})
    theirs = Api(builder)
    assert theirs.get("/connections")["items"] == [{"code": c, "name": "A gadget", "type": "gadget"} for c in "ab"]
    assert grants.usable(builder, ["database"]) == []
    for method, path in [("GET", "a"), ("PUT", "a"), ("DELETE", "a"), ("POST", "a/test"), ("GET", "a/uses")]:
        theirs.call(method, f"/connections/{path}", gadget, status=403)


def test_the_schema_describes_each_type(api):
    schemas = api.get("/openapi.json")["components"]["schemas"]
    assert schemas["DatabaseConnection"]["properties"]["password"]["writeOnly"]
