import gzip
import re
from datetime import UTC, datetime, timedelta
from secrets import token_hex

import pytest

from console.common.errors import Invalid
from console.flows.errors import StepError
from tests.connectors.files.conftest import drop, only_in_a_folder
from tests.support.flows import run
from tests.support.gnupg import BANK, STRANGER, key_ending_in

pytestmark = only_in_a_folder

CSV, ROWS = b"id,amount\n1,42.50\n", [{"id": "1", "amount": "42.50"}]


@pytest.fixture
def read(host, root, gpg):
    def read(data, name="pay.csv.pgp", **settings):
        drop(root, {name: data})
        host.connections["bank"] = gpg.connection(**settings).open
        return run([{"id": "r", "type": "read_files", "connection": "inbox", "pattern": name, "pgp": "bank"}], host)

    return read


def altered(data):
    return data[:-25] + bytes([data[-25] ^ 1]) + data[-24:]


def test_what_gnupg_sends_is_read(read, gpg):
    assert read(gpg.send(CSV)).records("r") == ROWS
    assert read(gpg.send(CSV, "--armor"), "pay.csv.asc").records("r") == ROWS
    assert read(gpg.send(gzip.compress(CSV)), "pay.csv.gz.GPG").records("r") == ROWS
    assert len(read(gpg.send(CSV + b"2,1.00\n" * 100_000, "-z", "0")).records("r")) == 100_001


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda bank: altered(bank.send(CSV, "-z", "0")), "altered"),
        (lambda bank: bank.send(CSV)[:-5], "cut short"),
        (lambda bank: bank.send(CSV, signer=STRANGER), "not a good one by their key"),
        (lambda bank: bank.send(CSV, signer=None), "not signed"),
        (lambda bank: bank.send(CSV, to=STRANGER), "for another key"),
        (lambda bank: bank.send(CSV) * 2, "More follows"),
        (lambda bank: bank.send(CSV, "--armor") * 2, "More follows"),
        (lambda bank: bank("--sign", "-u", BANK, input=CSV), "not encrypted"),
        (lambda bank: bank.send(CSV * 100), "unpacks to more than"),
        (lambda bank: CSV, "not a PGP message"),
        (lambda bank: b"", "not a PGP message"),
    ],
)
def test_a_file_that_cannot_be_trusted_fails(read, gpg, monkeypatch, make, cause):
    monkeypatch.setattr("console.flows.storage.archives.MAX_UNPACKED", 1000)
    ran = read(make(gpg))
    assert cause in ran.failure.message
    assert not ran.given


def test_accepting_unsigned_files_accepts_no_bad_signature(read, gpg):
    assert read(gpg.send(CSV, signer=None), accept_unsigned=True).records("r") == ROWS
    assert "not a good one" in read(gpg.send(CSV, signer=STRANGER), accept_unsigned=True).failure.message
    assert "not encrypted" in read(gpg("--store", "--armor", input=CSV), accept_unsigned=True).failure.message


def test_a_missing_or_expired_key_fails(read, gpg):
    assert "Their key is missing" in read(gpg.send(CSV), public_key="").failure.message
    failure = read(gpg.send(CSV), public_key=str(key_ending_in(-1).extract_certificate())).failure
    assert "Their key in the connection “Bank” expired on" in failure.message
    assert failure.connection == "bank"


@pytest.mark.slow
def test_a_private_key_from_gnupg_needs_its_passphrase(read, gpg):
    gpg("--quick-gen-key", "locked@example.com", "future-default", "default", passphrase="sesame")
    key = gpg("--export-secret-keys", "--armor", "locked@example.com", passphrase="sesame").decode()
    with pytest.raises(StepError, match="passphrase does not unlock"):
        gpg.connection(private_key=key, passphrase="wrong").test()
    assert read(gpg.send(CSV, to="locked@example.com"), private_key=key, passphrase="sesame").records("r") == ROWS


def test_a_key_ends_with_its_last_subkey_for_encrypting(connection, gpg):
    gpg("--quick-gen-key", "sub@example.com", "ed25519", "sign", "never")
    fingerprint = gpg.connection(public_key=gpg.public_key("sub@example.com")).keys()["Their key"].fingerprint
    for days in ("10d", "20d"):
        gpg("--quick-add-key", fingerprint.replace(" ", ""), "cv25519", "encr", days)
    key = gpg.connection(public_key=gpg.public_key("sub@example.com")).keys()["Their key"]
    assert not key.fault(datetime.now(UTC) + timedelta(days=15))
    assert key.fault(datetime.now(UTC) + timedelta(days=25)).startswith("expired")


def test_keys_in_the_wrong_box_are_refused(connection, gpg):
    for changes, cause in [
        ({"public_key": str(gpg.ours)}, "This is a private key"),
        ({"private_key": gpg.public_key()}, "This is a public key"),
        ({"public_key": "hello"}, "Paste the whole key"),
        ({"public_key": gpg("--export", "--armor", BANK, STRANGER).decode()}, "holds 2 keys"),
    ]:
        with pytest.raises(Invalid, match=cause):
            gpg.connection(**changes)


@pytest.mark.parametrize("primary", [("ed25519", "sign"), ("rsa2048", "sign,encr")], ids=["signs", "encrypts too"])
@pytest.mark.slow
def test_a_file_for_any_of_our_subkeys_is_read(read, gpg, primary):
    gpg("--yes", "--quick-gen-key", owner := f"{token_hex(4)}@example.com", *primary)

    def fingerprints():
        return re.findall(r"^fpr:+(\w+)", gpg("--with-colons", "--list-keys", owner).decode(), re.MULTILINE)

    for _ in range(2):
        gpg("--quick-add-key", fingerprints()[0], "cv25519", "encr")
    key = gpg("--export-secret-keys", "--armor", owner).decode()
    for fingerprint in fingerprints()[0 if "encr" in primary[1] else 1 :]:
        assert read(gpg.send(CSV, to=f"{fingerprint}!"), private_key=key).records("r") == ROWS
        forged = gpg.send(CSV, to=f"{fingerprint}!", signer=STRANGER)
        assert "not a good one" in read(forged, private_key=key).failure.message
    assert "for another key" in read(gpg.send(CSV), private_key=key).failure.message


def test_a_signature_inside_the_file_is_not_taken_for_records(read, gpg):
    signed = gpg("--clearsign", "-u", STRANGER, input=CSV)
    assert "in one step" in read(gpg.send(signed, signer=None), accept_unsigned=True).failure.message


@pytest.mark.parametrize(
    "change", [("-----BEGIN", "\ufeff-----BEGIN"), ("\n", "\xa0\r\n"), ("\n", "\\n")], ids=range(3)
)
def test_keys_are_taken_as_they_are_pasted(read, gpg, change):
    keys = {"public_key": gpg.public_key().replace(*change), "private_key": str(gpg.ours).replace(*change)}
    assert read(gpg.send(CSV), **keys).records("r") == ROWS
