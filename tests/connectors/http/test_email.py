import gzip
from io import BytesIO
from time import monotonic

import openpyxl
import pytest

from console.common.errors import Invalid
from console.flows.errors import StepError
from tests.connectors.http.conftest import Bench, configured
from tests.support.flows import run
from tests.support.smtp import MailServer

HELLO = {"to": "ada@example.com", "subject": "Hello", "text": "Good morning."}


@pytest.fixture
def server():
    with MailServer() as server:
        yield server


@pytest.fixture
def bench(server):
    return Bench(server.connection, "notify")


@pytest.mark.parametrize(
    "options",
    [
        {"security": "starttls"},
        {"security": "tls", "password": "pässwörd"},
        {"security": "none", "password": ""},
        {"auth_exclude_mechanism": ["PLAIN"]},
    ],
)
def test_an_email_is_sent(options):
    with MailServer(**options) as server:
        bench = Bench(server.connection, "notify")
        assert "Nothing was sent." in bench.settings.test().message
        assert not bench.run(**HELLO | {"subject": "Grüße", "text": "Zoë\n.\nend"}).failure
    [email] = server.emails
    assert (email["From"], email["To"]) == ("Tickwell <tickwell@example.com>", "ada@example.com")
    assert (email["Subject"], email.get_content().splitlines()) == ("Grüße", ["Zoë", ".", "end"])
    assert bench.control.writes == 1


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_no_password_goes_to_a_server_that_is_not_trusted(security):
    with MailServer(security) as server:
        for change in [{"certificate": ""}, {"host": "localhost"}]:
            assert "can't be trusted" in Bench(server.connection, "notify", **change).failure(**HELLO).message
    assert not server.sign_ins


def test_no_password_goes_in_the_clear_unless_asked():
    with MailServer("none") as server:
        with pytest.raises(Invalid, match="could read the password"):
            configured(server.connection)
        failure = Bench(server.connection, "notify", security="starttls").failure(**HELLO)
        assert "does not offer STARTTLS" in failure.message
        assert not server.sign_ins
        assert "without encryption" in configured(server.connection, password_in_clear=True).test().message


def test_a_wrong_password_is_tried_once_and_never_shown(server):
    bench = Bench(server.connection, "notify", password="zebra-crossing")
    assert "did not accept the user name tickwell" in bench.failure(**HELLO).message
    assert "zebra" not in bench.everything_said
    assert len(server.sign_ins) == 1


@pytest.mark.parametrize(
    "to",
    [
        ["ada@example.com", "bo@example.com"],
        'ada@example.com; "Berg, Bo" <bo@example.com>,\nADA@example.com',
        "{{ given.first.to }}",
    ],
)
def test_recipients_as_people_list_them(server, bench, to):
    bench.run([{"to": ["ada@example.com", "bo@example.com"]}], **HELLO | {"to": to})
    assert server.envelopes[0].rcpt_tos == ["ada@example.com", "bo@example.com"]


@pytest.mark.parametrize("value", ["a\r\nBcc: eve@example.com", "a\u2028b\x85c", "=?utf-8?q?a=0D=0ABcc:_eve?=", "../a"])
def test_values_stay_text_in_headers(server, bench, value):
    attach = {"from": "given", "name": "{{ given.first.v }}.csv"}
    assert not bench.run([{"v": value}], **HELLO | {"subject": "{{ given.first.v }}", "attach": attach}).failure
    [email] = server.emails
    [file] = email.iter_attachments()
    assert email["Subject"].replace("\u2060", "").split() == value.split()
    assert "Bcc" not in [*email, *file]
    assert not set("/\r\n") & set(file.get_filename())


@pytest.mark.parametrize("to", ["", "ada", "ada@example.com\r\nBcc: eve@example.com", "a@example.com b@example.com"])
def test_a_bad_recipient_stops_the_email(server, bench, to):
    assert "recipient" in bench.failure([{"to": to}], **HELLO | {"to": "{{ given.first.to }}"}).message
    assert not server.emails


def test_records_are_attached_and_formulas_stay_text(server, bench):
    for name in "May.xlsx", "May.csv":
        bench.run([{"name": "=1+1", "city": "Zürich"}], **HELLO, attach={"from": "given", "name": name})
    sheet, csv = (next(email.iter_attachments()) for email in server.emails)
    cell = openpyxl.load_workbook(BytesIO(sheet.get_content())).active["A2"]
    assert (sheet.get_filename(), cell.value, cell.data_type) == ("May.xlsx", "=1+1", "s")
    assert csv.get_content().splitlines() == ["name,city", "'=1+1,Zürich"]


def test_several_files_are_attached_below_a_table(server, bench):
    sheets = [{"name": "One", "from": "given"}, {"name": "Two", "from": "given"}]
    attach = [{"from": "given", "name": "a.csv"}, {"name": "b.xlsx", "sheets": sheets}]
    records = [{"name": "<b>Acme\nLtd", "pay": 5}] * 203
    assert not bench.run(records, **HELLO | {"text": "A & B"}, attach=attach, table="given").failure
    [email] = server.emails
    csv, workbook = email.iter_attachments()
    assert (csv.get_filename(), openpyxl.load_workbook(BytesIO(workbook.get_content())).sheetnames[1]) == (
        "a.csv",
        "Two",
    )
    plain, html = (email.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert plain.splitlines()[:4] == ["A & B", "", "name | pay", "<b>Acme Ltd | 5"]
    assert (html.count("&lt;b&gt;Acme Ltd</td>"), html.count('right">5</td>'), "<b>" in html) == (200, 200, False)
    assert all("Not shown: 3 more records." in body for body in (plain, html))


def test_an_earlier_steps_file_is_attached(server, bench):
    write = {"id": "w", "type": "write_file", "from": "given", "path": "out/May.csv.gz"}
    attach = [{"file": "w"}, {"from": "given", "name": "Pay 31/05.csv"}]
    send = {"id": "n", "type": "notify", "connection": "it", "attach": attach} | HELLO
    assert not run([write, send], bench.host, given=[{"id": 1}]).failure
    packed, plain = server.emails[0].iter_attachments()
    assert (packed.get_filename(), gzip.decompress(packed.get_content())) == ("May.csv.gz", b"id\r\n1\r\n")
    assert plain.get_filename().startswith("Pay 31")


def test_attachments_share_one_limit(server, bench, monkeypatch):
    monkeypatch.setattr("console.flows.steps.notify.MAX_ATTACHMENT_BYTES", 150)
    attach = [{"from": "given", "name": name} for name in ("a.csv", "b.csv")]
    assert "What is attached is larger" in bench.failure([{"a": "x" * 100}], **HELLO, attach=attach).message
    assert not server.emails


def test_a_refused_email_fails_the_step(server, bench):
    server.verdict = "554 5.7.1 Looks like spam"
    assert "Looks like spam" in bench.failure(**HELLO).detail
    with MailServer(data_size_limit=100) as small:
        assert "too large" in Bench(small.connection, "notify").failure(**HELLO).message


@pytest.mark.slow
def test_an_email_that_timed_out_is_not_sent_again(server):
    server.delay = 60
    assert "outcome is unknown" in Bench(server.connection, "notify", timeout=2).failure(**HELLO).message
    assert len(server.emails) == 1


def test_an_abort_breaks_off_a_slow_server(server, bench):
    server.delay, started = 60, monotonic()
    bench.halt_soon()
    assert bench.run(**HELLO).outcome.halted
    assert monotonic() - started < 20


def test_the_wrong_encryption_is_named(server):
    with pytest.raises(StepError, match="did not agree on encryption"):
        configured(server.connection, security="tls").test()
