import pytest

from console.common.errors import Invalid
from console.common.validation import parse
from console.connections import store
from console.connectors.database import addresses
from console.connectors.database.kinds import KINDS
from console.connectors.registry import all_types
from console.connectors.shorthands import expanded, recognised
from tests.designer.conftest import FormValues

ERP = {"kind": "postgresql", "server": "db.example.com", "database": "erp", "user": "reports"}
ADD = "/connections/-/new/database/"


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ({}, "postgresql://reports@db.example.com/erp"),
        ({"kind": "mysql", "server": " db:3307 "}, "mysql://reports@db:3307/erp"),
        ({"kind": "mssql", "server": "db, 1444", "port": 1444}, "mssql://reports@db:1444/erp"),
        ({"kind": "mssql", "server": "db\\EXPRESS", "user": "HQ\\al"}, "mssql://HQ%5Cal@db\\EXPRESS/erp"),
        ({"kind": "oracle", "port": 1522}, "oracle://reports@db.example.com:1522?service_name=erp"),
        ({"server": "::1", "user": "al@hq:1/2", "database": "a?b"}, "postgresql://al%40hq%3A1%2F2@[::1]/a%3Fb"),
    ],
)
def test_the_parts_make_a_url_in_which_they_are_found_again(given, url):
    document = expanded(KINDS, ERP | given)
    assert document == {"url": url}
    assert addresses.without_password(addresses.checked(url)) == (url, "")
    assert expanded(KINDS, recognised(KINDS, document)) == document


def test_a_file_may_have_any_name(tmp_path):
    path = f"{tmp_path}/50% of Müller? #1.db"
    assert addresses.parsed(expanded(KINDS, {"kind": "sqlite", "path": f'"{path}"'})["url"]).database == path


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"server": "postgresql://db/erp"}, "server"),
        ({"server": "db:99999"}, "server"),
        ({"server": "db:1", "port": 2}, "port"),
        ({"user": ""}, "user"),
        ({"kind": "db2"}, "kind"),
        ({"url": "mysql://other/db"}, "url"),
        ({"kind": "sqlite", "path": "erp.db"}, "path"),
    ],
)
def test_a_fault_names_its_field(given, field):
    with pytest.raises(Invalid) as refusal:
        expanded(KINDS, ERP | given)
    assert [problem.field for problem in refusal.value.problems] == [field]


@pytest.mark.parametrize("url", ["postgresql://u@h/d?sslmode=require", "oracle://u@h/SID", "postgres://u@h/d"])
def test_a_url_that_says_more_than_the_parts_stays_a_url(url):
    assert recognised(KINDS, {"url": url}) == {}


@pytest.mark.parametrize(
    ("type", "own", "hosts"),
    [
        ("smtp", {"sender": "a@example.com"}, ["smtp.office365.com", "smtp.gmail.com", "smtp.gmail.com"]),
        ("imap", {"senders": ["@example.com"]}, ["outlook.office365.com", "imap.gmail.com", "imap.gmail.com"]),
    ],
)
def test_a_provider_sets_the_server_and_the_sign_in(type, own, hosts):
    declaration, app = all_types()[type], {"client_id": "id", "client_secret": "s"}
    answers = [
        {"kind": "microsoft_365", "tenant": "example.com", "auth": app},
        {"kind": "gmail", "password": "p"},
        {"kind": "gmail_oauth", "auth": app | {"refresh_token": "r"}},
    ]
    for given, host in zip(answers, hosts, strict=True):
        document = {"code": "mail", "name": "Mail", "username": "a@example.com"} | own | given
        settings = parse(declaration, expanded(declaration.shorthands, document))
        assert (settings.host, settings.security) == (host, "tls" if type == "imap" else "starttls")
        stored = settings.model_dump(exclude={"password"})
        assert recognised(declaration.shorthands, stored)["kind"] == given["kind"]


def test_the_form_reopens_as_it_was_filled_in_and_keeps_the_password(pages, api):
    pages.post(ADD, ERP | {"name": "ERP", "password": "p@ss/w:rd?#%41"})
    form = FormValues(pages.get("/connections/erp/").text).values
    assert ({name: form[name][0] for name in ERP}, "url" in form) == (ERP, False)
    pages.post("/connections/erp/", form | {"name": "Finance"})
    saved = store.named("erp").configured()
    assert (saved.name, saved.password.get_secret_value()) == ("Finance", "p@ss/w:rd?#%41")

    moved = {"type": "database", **ERP, "server": "elsewhere"}
    assert "enter this again" in str(api.put("/connections/erp", moved, status=422))
    assert api.put("/connections/erp", moved | {"password": "x"})["url"] == "postgresql://reports@elsewhere/erp"


def test_what_was_typed_follows_a_change_of_kind(pages):
    as_url = FormValues(pages.post(ADD, ERP | {"kind": "", "was": "postgresql", "redraw": "kind"}).text).values
    assert as_url["url"] == ["postgresql://reports@db.example.com/erp"]
    page = pages.post(ADD, {"url": "mysql://al:s3cret@db/shop", "kind": "mysql", "redraw": "kind"}).text
    assert (FormValues(page).values["database"], "s3cret" in page) == (["shop"], False)


def test_saving_leads_back_only_to_a_page_of_our_own(pages):
    assert pages.post(f"{ADD}?next=/integrations/", ERP | {"name": "A"}).url == "/integrations/?connection=a"
    assert pages.post(f"{ADD}?next=//example.com/", ERP | {"name": "B"}).url == "/connections/"
