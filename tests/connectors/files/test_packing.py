import gzip
import io
import zipfile
from base64 import b64decode
from hashlib import sha256

import pytest

from console.flows.checks.survey import problems
from console.flows.dry_run import compile_until, try_program
from tests.connectors.files.conftest import configured, drop, files_in, only_in_a_folder
from tests.support.flows import run
from tests.support.gnupg import STRANGER, key_ending_in

pytestmark = only_in_a_folder

ROWS, CSV = [{"id": "1", "name": "Zoë"}], "id,name\r\n1,Zoë\r\n".encode()


def write(path, id="w", **options):
    return {"id": id, "type": "write_file", "from": "given", "path": path} | options


def pack(files, path="all.zip", **options):
    return {"id": "p", "type": "pack", "files": files, "path": path} | options


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def written(host, tmp_path):
    def written(*steps, given=ROWS):
        assert not (failure := run(list(steps), host, given=given).failure), failure
        return {path.name: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}

    return written


@pytest.fixture
def bank(host, gpg):
    host.connections["bank"] = gpg.connection().open
    return gpg


def test_a_file_is_packed_as_its_name_says(written):
    files = written(
        write("a/pay.csv.gz", "a", connection="outbox"),
        write("b/pay.csv.ZIP", "b", connection="outbox"),
        write("pay.zip", "c", connection="outbox", format="csv"),
    )
    assert gzip.decompress(files["pay.csv.gz"]) == CSV
    assert members(files["pay.csv.ZIP"]) == members(files["pay.zip"]) == {"pay.csv": CSV}


def test_files_that_are_kept_are_packed_and_nothing_else_is_stored(written):
    files = written(write("a.csv", "a"), write("sub/b.csv", "b"), pack(["a", "b"], connection="outbox"))
    assert list(files) == ["all.zip"]
    assert members(files["all.zip"]) == {"a.csv": CSV, "b.csv": CSV}


def save(content, path, **options):
    return {"id": "s", "type": "save_file", "content": content, "connection": "outbox", "path": path} | options


def test_a_file_or_a_field_is_saved_as_it_is(written):
    files = written(
        write("a.csv"),
        save("{{ w.file }}", "kept.txt"),
        save("{{ '/wAK' | from_base64 }}", "sub/scan.pdf", id="t"),
        save("{{ '77u/YQ0K' | from_base64 }}", "marked.csv", id="u"),
    )
    assert files == {"kept.txt": CSV, "scan.pdf": b"\xff\0\n", "marked.csv": b"\xef\xbb\xbfa\r\n"}


@pytest.mark.parametrize("path", ["a.csv.pgp", "a.ZIP", "a.csv.gz", "a.xlsx"])
def test_plain_text_is_not_saved_under_a_name_that_promises_more(host, tmp_path, path):
    assert "is no such file" in run([write("a.csv"), save("{{ w.file }}", path)], host, given=ROWS).failure.message
    assert files_in(tmp_path / "out") == {}


def test_an_encrypted_file_is_saved_as_it_is_and_a_plain_one_can_be_encrypted(written, host):
    public_key = str(key_ending_in(99).extract_certificate())
    host.connections["keys"] = configured({"type": "pgp", "public_key": public_key}).open
    files = written(save("Zoë", "a.txt.pgp", pgp="keys"), save("{{ s.file }}", "copy.pgp", id="t"))
    assert files["a.txt.pgp"] == files["copy.pgp"]
    assert b"Zo\xc3\xab" not in files["copy.pgp"]


def test_a_file_is_a_value_for_filters_and_for_reading(host):
    fields = {"text": "{{ w.file }}", "zip": "{{ p.file | base64 }}", "sum": "{{ w.file | sha256 }}"}
    steps = [
        write("a.csv"),
        pack("w"),
        {"id": "m", "type": "map", "from": "given", "fields": fields},
        {"id": "r", "type": "read_files", "content": "{{ p.file }}"},
    ]
    ran = run(steps, host, given=ROWS)
    [record] = ran.records("m")
    assert (record["text"], record["sum"]) == (CSV.decode(), sha256(CSV).hexdigest())
    assert members(b64decode(record["zip"])) == {"a.csv": CSV}
    assert ran.records("r") == ROWS
    assert run(steps, host, given=ROWS).records("m") == [record]
    fields["text"] = "{{ p.file }}"
    assert "add | base64" in run(steps, host, given=ROWS).failure.message


def test_a_skipped_file_is_not_packed_and_is_never_sent_as_empty(host, written):
    skipped = write("a.csv", if_empty="skip")
    assert written(skipped, pack(["w"], connection="outbox"), given=[]) == {}
    ran = run([skipped, {"id": "m", "type": "message", "text": "{{ w.file | base64 }}"}], host, given=[])
    assert "made none" in ran.failure.message


def test_two_files_with_one_name_are_refused(host):
    ran = run([write("a.csv", "a"), write("x/A.csv", "b"), pack(["a", "b"], connection="outbox")], host, given=ROWS)
    assert "same name" in ran.failure.message


READ = {"id": "given", "type": "read_files", "content": "id,name\n1,Ann\n", "format": "csv"}


@pytest.mark.parametrize(
    ("steps", "field", "cause"),
    [
        ([write("a.csv"), pack(["w"], "all.tar", connection="outbox")], "2.path", "End the name in .zip"),
        ([write("a.csv"), pack(["w"], "all.zip.pgp", connection="outbox")], "2.path", "(pgp)"),
        ([write("a.csv"), save("w.file", "b.csv")], "2.content", "Put {{ and }}"),
        ([{"id": "r", "type": "read_files", "content": "a.first.b", "format": "csv"}], "1.content", "Put {{ and }}"),
        ([pack(["given"], connection="outbox")], "1.files.0", "no part of “given”"),
    ],
)
def test_faults_show_before_activation(connection, steps, field, cause):
    [problem] = problems({"name": "x", "steps": [READ, *steps]})
    assert problem.field == f"steps.{field}"
    assert cause in problem.message


def test_a_file_that_goes_nowhere_cannot_be_activated(connection, api):
    api.put("/integrations/FEED", {"name": "Feed", "steps": [READ, write("a.csv"), pack(["w"])]})
    assert "The file of “p” would go nowhere" in str(api.post("/integrations/FEED/activate", status=422))


def test_try_makes_the_files_and_stores_none(host, tmp_path):
    draft = {"name": "x", "steps": [READ, write("a.csv"), pack(["w"], connection="outbox")]}
    assert not try_program(compile_until(draft, "w"), host).outcome.failure
    assert try_program(compile_until(draft, "p"), host).samples["p.lines"].records == [{"line": "a.csv (16 bytes)"}]
    assert files_in(tmp_path / "out") == {}


def test_gnupg_reads_what_is_encrypted(written, bank):
    keys = {"connection": "outbox", "pgp": "bank"}
    files = written(
        write("pay.csv.pgp", "a", **keys),
        write("pay.csv.gz.asc", "b", **keys),
        write("pay.csv"),
        pack(["w"], "all.zip.gpg", **keys),
    )
    assert bank.receive(files["pay.csv.pgp"]) == CSV
    assert files["pay.csv.gz.asc"].startswith(b"-----BEGIN PGP MESSAGE")
    assert gzip.decompress(bank.receive(files["pay.csv.gz.asc"])) == CSV
    assert members(bank.receive(files["all.zip.gpg"])) == {"pay.csv": CSV}


def test_nothing_is_encrypted_for_an_expired_key(host, gpg, tmp_path):
    host.connections["bank"] = gpg.connection(public_key=str(key_ending_in(-1).extract_certificate())).open
    assert "expired" in run([write("pay.csv.pgp", connection="outbox", pgp="bank")], host, given=ROWS).failure.message
    assert files_in(tmp_path / "out") == {}


COPY = {"id": "c", "type": "copy_files", "connection": "inbox", "pattern": "*", "to": "outbox", "pgp": "bank"}


def test_a_copy_is_encrypted_once(written, root, bank):
    drop(root, {"pay.csv": CSV})
    files = written(COPY | {"pgp_action": "encrypt"})
    assert bank.receive(files["pay.csv.pgp"]) == CSV
    assert written(COPY | {"pgp_action": "encrypt"}) == files


def test_a_copy_is_decrypted_only_if_it_is_verified(host, root, bank, tmp_path):
    drop(root, {"a.csv.pgp": bank.send(b"id\n"), "b.csv.pgp": bank.send(b"id\n", signer=STRANGER)})
    ran = run([COPY | {"pgp_action": "decrypt", "after": "delete"}], host)
    assert ran.failure.message.startswith("“b.csv.pgp”: Its signature")
    assert files_in(tmp_path / "out") == {"a.csv": "id\n"}
    assert (root / "b.csv.pgp").exists()


def test_a_whole_message_is_taken_at_once_and_a_stalled_one_is_waited_for(host, root, bank):
    step = {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*", "pgp": "bank"}
    drop(root, {"a.csv.pgp": (whole := bank.send(CSV))})
    assert run([step], host).records("r") == ROWS
    assert sum(host.control.slept) < 30

    drop(root, {"a.csv.pgp": whole[:-20]})
    host.control.slept.clear()

    def sleep(seconds):
        host.control.slept.append(seconds)
        if sum(host.control.slept) > 20 and (root / "a.csv.pgp").read_bytes() != whole:
            drop(root, {"a.csv.pgp": whole})

    host.control.sleep = sleep
    assert run([step], host).records("r") == ROWS
