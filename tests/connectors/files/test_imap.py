"""Attachments as files, on a real Dovecot."""

import random
import socket
from email import message_from_string

import pytest

from console.common.errors import Invalid
from console.connectors.egress_policy import OffLimits
from console.connectors.imap import driver
from console.connectors.imap.senders import is_verified, named_sender
from console.flows.dry_run import compile_until, try_program
from console.flows.errors import StepError
from console.flows.storage.base import Changed
from tests.connectors.files.conftest import configured, files_in
from tests.connectors.files.test_storage import GO, only
from tests.connectors.files.test_taking import copy, ids, read
from tests.support.dovecot import PASSWORD, SENDER, VERIFIED, Account, Dovecot, letter
from tests.support.flows import FakeHost, run
from tests.support.oauth import Issuer
from tests.support.shared_state import FakeSharedState
from tests.support.web import WebServer


@pytest.fixture
def connection(account):
    return configured(account.connection())


def rows(*numbers):
    return "\n".join(["id", *map(str, numbers)])


def said(ran):
    return ran.report("r").message


def contents(storage):
    entries = [entry for message in storage.entries() for entry in storage.entries(message.path)]
    return {entry.path.split("/", 1)[1]: b"".join(storage.read(entry, GO)) for entry in entries}


def test_files_of_one_name_are_read_once_each_in_order_of_arrival(host, account, monkeypatch):
    monkeypatch.setattr(driver, "PAGE", 4)
    account.deliver(*(letter({"report.csv": rows(number)}) for number in range(11)))
    assert ids(host, pattern="Report.csv", only_new=True) == list(map(str, range(11)))
    account.put("report.csv", rows(11))
    assert (ids(host, only_new=True), ids(host, only_new=True), host.control.slept) == (["11"], [], [])
    with account.client() as client:
        client.select_folder("INBOX")
        assert client.search("SEEN") == []


def test_only_named_senders_count(account):
    senders = [
        "Ada <ADA@Partner.example>",
        "Lovelace, Ada <ada@partner.example>",
        "bo@desk.partner.example",
        "bo@partner.example",
        '"ada@partner.example" <eve@other.example>',
        "ada@partner.example.other.example",
        "ada@partner.example, eve@other.example",
        "nada@partner.example",
    ]
    account.deliver(*(letter({"a.csv": rows(number)}, sender) for number, sender in enumerate(senders)))
    named = configured(account.connection(senders=[f"Ada <{SENDER}>; desk.partner.example"], verify_senders=False))
    assert ids(FakeHost({"inbox": named.open})) == ["0", "1", "2"]


@pytest.mark.parametrize("name", ['"Lovelace,\r\n Ada"', "Ada [Finance]", "Ada @ Partner", SENDER])
def test_a_display_name_hides_no_sender_and_makes_none(name):
    for address, expected in [(SENDER, SENDER), ("eve@other.example", "")]:
        assert named_sender(message_from_string(f"From: {name} <{address}>\n\n"), [SENDER]) == expected


def test_a_name_that_cannot_be_decoded_holds_up_no_mail(storage, account):
    account.deliver(bytes(letter({"a.csv": "1"})).replace(b'filename="a.csv"', b"filename*=utf-16''a.csv"))
    account.put("b.csv", "2")
    assert list(contents(storage).values()) == [b"1", b"2"]


def test_try_gives_the_size_that_a_run_does(host, account):
    account.put("a.csv", rows(1))
    step = {"id": "c", "type": "copy_files", "connection": "inbox", "pattern": "*.csv", "to": "outbox"}
    tried = try_program(compile_until({"name": "Copy", "steps": [step]}, "c"), host)
    assert [record["size"] for record in tried.samples["c"].records] == [4]


def test_a_sender_that_the_server_has_not_verified_is_not_read_and_the_run_says_so(host, connection, account):
    forged = letter({"forged.csv": rows(2)}, verdicts=["mx.example.com; dmarc=fail", VERIFIED])
    account.deliver(letter({"a.csv": rows(1)}), forged, letter({"bare.csv": rows(3)}, verdicts=[]))
    assert "1 attachment from these senders. Passed over 2 messages" in connection.test().message
    ran = read(host, after="archive")
    assert ran.records("r") == [{"id": "1"}]
    assert "Passed over 2 messages whose sender the mail server has not verified" in said(ran)
    assert set(account.files()) == {"archive/a.csv", "forged.csv", "bare.csv"}
    assert "nothing else to take. Passed over 2 messages" in read(host, after="archive").failure.message


@pytest.mark.parametrize(
    ("verdict", "expected"),
    [
        ("mx.google.com;\n dkim=pass header.i=@partner.example header.s=a header.b=x", True),
        ("spf=none smtp.mailfrom=x.example;dmarc=pass action=none header.from=partner.example", True),
        ("mx; SPF=Pass (a; (b)) smtp.mailfrom=bounce@partner.example; dmarc=none", True),
        ("mx; spf=pass smtp.mailfrom=eve@other.example; dkim=pass header.d=other.example", False),
        ("mx; dkim=pass header.d=tner.example", False),
        ("mx; dkim=pass header.d=example", False),
        ("mx; spf=pass smtp.mailfrom=partner.example; dmarc=fail header.from=partner.example", False),
        ('mx; spf=pass smtp.mailfrom="a; dmarc=pass header.from=partner.example "@other.example', False),
        ("mx; spf=none (a (b) \\); dmarc=pass header.from=partner.example ) smtp.helo=x", False),
        ("mx; none", False),
    ],
)
def test_verdicts(verdict, expected):
    headers = message_from_string(f"Authentication-Results: {verdict}\n\n")
    assert is_verified(headers, SENDER, at_microsoft=False) is expected


def test_a_colleagues_mark_counts_only_at_microsoft():
    headers = message_from_string("X-MS-Exchange-Organization-AuthAs: Internal\n\n")
    assert [is_verified(headers, SENDER, at_microsoft=there) for there in (True, False)] == [True, False]


def test_archiving_moves_the_whole_message_and_names_what_was_not_taken(host, account):
    account.deliver(letter({"a.csv": rows(1), "b.csv": rows(2), "terms.pdf": "%PDF"}), letter({"other.pdf": "%PDF"}))
    with account.client() as client:
        client.create_folder("Archive")
    ran = read(host, after="archive")
    assert len(ran.records("r")) == 2
    assert said(ran).count("came with “terms.pdf”, which this step did not take") == 1
    assert set(account.files()) == {"Archive/a.csv", "Archive/b.csv", "Archive/terms.pdf", "other.pdf"}


def test_two_steps_each_get_their_attachment_of_one_message(host, account):
    account.deliver(letter({"a.csv": rows(1), "b.csv": rows(2)}))
    step = {"type": "read_files", "connection": "inbox", "after": "archive", "archive_folder": "done/größe"}
    ran = run([step | {"id": name, "pattern": f"{name}.csv"} for name in "ab"], host)
    assert (ran.records("a"), ran.records("b")) == ([{"id": "1"}], [{"id": "2"}])
    assert set(account.files()) == {"done.größe/a.csv", "done.größe/b.csv"}


def test_a_message_with_an_unreadable_file_goes_to_the_error_folder(host, account):
    account.deliver(letter({"a.csv": rows(1), "b.csv": 'id\n"never closed\n'}))
    assert ids(host, after="delete", error_folder="bad") == ["1"]
    assert set(account.files()) == {"bad/a.csv", "bad/b.csv"}


def test_a_message_is_deleted_only_if_all_of_it_was_taken(host, account):
    account.deliver(letter({"a.csv": rows(1), "b.csv": rows(2)}), letter({"c.csv": rows(3), "terms.pdf": "%PDF"}))
    account.deliver(letter({"binned.csv": rows(4)}))
    with account.client() as client:
        client.select_folder("INBOX")
        client.delete_messages([3])
    ran = read(host, after="delete")
    assert len(ran.records("r")) == 3
    assert "“terms.pdf”, which would be deleted unread" in said(ran)
    assert (set(account.files()), ids(host, after="delete")) == ({"c.csv", "terms.pdf", "binned.csv"}, [])


@pytest.mark.slow
def test_a_server_without_move_archives_too():
    with Dovecot("imap_capability = IMAP4rev1 UIDPLUS") as server:
        (account := Account(server)).put("a.csv", rows(1))
        assert ids(FakeHost({"inbox": configured(account.connection()).open}), after="archive") == ["1"]
        assert set(account.files()) == {"archive/a.csv"}


def test_copies_have_the_attachments_names_and_sizes(host, account, tmp_path):
    account.deliver(letter({"a.csv": "one"}), letter({"a.csv": "three"}))
    records = copy(host, if_exists="keep_both").records("c")
    assert [(record["copied_to"], record["size"]) for record in records] == [("a.csv", 3), ("a (2).csv", 5)]
    assert (files_in(tmp_path / "out"), copy(host).records("c")) == ({"a.csv": "one", "a (2).csv": "three"}, [])


def test_names_are_decoded_and_made_safe_and_distinct(storage, account):
    long = "Größenübersicht " * 8 + ".csv"
    names = ["a.csv", "a.csv", "../../up.csv", long, 'say "hi"; (1).csv', "x" * 300 + ".csv"]
    message = letter([(name, name) for name in names])
    message.add_attachment(b"logo", "image", "png", filename="logo.png", disposition="inline", cid="<logo>")
    message.add_attachment(letter({"inner.csv": "x"}, "eve@other.example"))
    whole = (
        f"Authentication-Results: {VERIFIED}\r\nFrom: {SENDER}\r\n"
        'Content-Type: text/csv; name="=?iso-8859-1?Q?M=E4rz.csv?="\r\n\r\nid\r\n'
    )
    account.deliver(message, whole.encode())
    assert list(contents(storage)) == [
        "a.csv",
        "a (2).csv",
        "______up.csv",
        long,
        'say "hi"; (1).csv',
        "x" * 200 + ".csv",
        "attachment.eml",
        "März.csv",
    ]


@pytest.mark.parametrize("encoding", ["base64", "quoted-printable"])
@pytest.mark.parametrize("size", [0, 1, 56, 3001])
def test_an_attachment_comes_whole_in_pieces(storage, account, monkeypatch, encoding, size):
    monkeypatch.setattr(driver, "PIECE", 78 if size < 100 else 501)
    content, message = random.Random(size).randbytes(size), letter({})
    message.add_attachment(content, "application", "octet-stream", filename="a.bin", cte=encoding)
    account.deliver(message)
    assert contents(storage) == {"a.bin": content}


def test_a_message_that_is_removed_meanwhile_is_not_an_empty_file(storage, account):
    account.put("a.csv", rows(1))
    entry = only(storage, only(storage).path)
    with account.client() as client:
        client.select_folder("INBOX")
        client.delete_messages([1])
        client.expunge()
    with pytest.raises(Changed):
        list(storage.read(entry, GO))


def test_a_session_that_was_dropped_during_the_run_still_archives(storage, account):
    account.put("a.csv", rows(1))
    entry = only(storage, only(storage).path)
    storage._session.ask(lambda client: socket.socket.shutdown(client.socket(), socket.SHUT_RDWR))
    storage.move(entry, "archive/a.csv", GO)
    assert set(account.files()) == {"archive/a.csv"}


def test_a_pattern_with_a_folder_is_refused(host):
    assert "give only their name" in read(host, pattern="INBOX/*.csv").failure.message


@pytest.mark.parametrize("security", ["starttls", "none"])
def test_other_encryptions(account, dovecot, security):
    document = account.connection(security=security, port=dovecot.port, password_in_clear=True, folder="inbox")
    assert "holds 0 attachments" in configured(document).test().message


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"password": "zebra-wrong"}, "did not accept the password"),
        ({"certificate": ""}, "can't be trusted"),
        ({"folder": "Nowhere"}, "mail folder of connection “inbox” does not exist"),
    ],
)
def test_a_fault_in_the_settings_is_named(account, fault, cause):
    with pytest.raises(StepError, match=cause) as failure:
        configured(account.connection(**fault)).test()
    assert failure.value.connection == "inbox"
    assert "zebra" not in failure.value.message + failure.value.detail


def test_oauth_replaces_a_token_that_is_rejected(account, dovecot):
    account.put("a.csv", rows(1))
    with WebServer() as server:
        issuer = Issuer(server)
        dovecot.tokens["zebra-access-2"] = account.user
        settings = configured(account.connection(auth=issuer.auth, password="")).sharing(FakeSharedState())
        assert (ids(FakeHost({"inbox": settings.open})), issuer.issued) == (["1"], 2)
        dovecot.tokens.clear()
        with pytest.raises(StepError, match="did not accept the token") as failure:
            settings.test()
    assert "zebra" not in failure.value.detail


def test_the_address_passes_the_egress_policy(connection, monkeypatch):
    def refuse(host):
        raise OffLimits("Not there.")

    monkeypatch.setattr("console.connectors.network.check_host", refuse)
    with pytest.raises(StepError, match="Not there"):
        connection.test()


@pytest.mark.parametrize(
    ("fault", "field"),
    [
        ({"senders": []}, "senders"),
        ({"senders": ["*"]}, "senders"),
        ({"password": ""}, "password"),
        ({"security": "none", "password": PASSWORD}, "password_in_clear"),
        ({"folder": "a\r\nb"}, "folder"),
    ],
)
def test_bad_settings_are_refused(account, fault, field):
    with pytest.raises(Invalid) as refusal:
        configured(account.connection(**fault))
    assert [problem.field for problem in refusal.value.problems] == [field]
