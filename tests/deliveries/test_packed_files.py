from io import BytesIO
from zipfile import ZipFile

import pytest

from tests.deliveries.conftest import EMAIL, FILE
from tests.failed_records.conftest import CHANGED, POST, READ
from tests.support.gnupg import key_ending_in
from tests.support.web import Answer

WRITE = {"id": "file", "type": "write_file", "from": "people", "path": "pay.csv"}
PACK = {"id": "pack", "type": "pack", "files": ["file"], "connection": "out", "path": "{{ run.id }}.zip.pgp"}


def test_an_encrypted_archive_is_known_by_its_records_and_not_by_its_bytes(payroll):
    payroll.api.put("/connections/keys", {"type": "pgp", "public_key": str(key_ending_in(99).extract_certificate())})
    payroll.build(READ, WRITE, PACK | {"pgp": "keys"})
    failed = payroll.fail()
    assert payroll.resubmit(failed)["status"] == "succeeded"
    assert payroll.names() == [f"{failed['id']}.zip.pgp"]

    failed = payroll.fail()
    payroll.sql("update people set pay = pay + 1")
    payroll.resubmit(failed)
    assert len(payroll.names()) == 3


KEPT = WRITE | {"from": "changed"}
ZIP = PACK | {"path": "{{ run.id }}.zip"}
UPLOAD = POST | {"from": None, "body": "{{ file.file }}"}


def ids_in(content):
    if content.startswith(b"PK"):
        content = ZipFile(BytesIO(content)).read("pay.csv")
    return [int(line.split(b",")[0]) for line in content.split()[1:]]


def uploads(payroll):
    return [ids_in(request.body) for request in payroll.bank.requests]


def hire(payroll, id):
    payroll.sql(f"insert into people values ({id}, 'New', 5)")


def test_each_step_that_delivers_a_file_gets_the_records_that_it_has_yet_to_deliver(payroll):
    payroll.bank.on("*", Answer(status=400), {})
    email = EMAIL | {"attach": {"file": "pack"}, "subject": "{{ changed.count }}"}
    payroll.build(READ, CHANGED, KEPT, ZIP, UPLOAD, email)
    assert payroll.run()["status"] == "failed"
    hire(payroll, 4)
    failed = payroll.fail()
    payroll.sql("insert into gate values (1)")
    payroll.resubmit(failed)
    payroll.sql("delete from gate")
    hire(payroll, 5)
    payroll.succeed()
    assert [ids_in(path.read_bytes()) for path in sorted(payroll.out.iterdir())] == [[1, 2, 3], [4], [5]]
    assert uploads(payroll)[1:] == [[1, 2, 3, 4], [5]]
    emails = [(each["Subject"], ids_in(next(each.iter_attachments()).get_content())) for each in payroll.mail.emails]
    assert emails == [("4", [1, 2, 3, 4]), ("1", [5])]


def test_a_recipient_who_was_missed_gets_the_whole_file(payroll):
    email = EMAIL | {"attach": {"file": "file"}}
    first = payroll.build(READ, CHANGED, KEPT, email | {"to": "ops@example.com, ada@refused.example"}).run()
    payroll.build(READ, CHANGED, KEPT, email | {"to": "ops@example.com, ada@example.com"}).resubmit(first)
    assert [each.rcpt_tos for each in payroll.mail.envelopes] == [["ops@example.com"], ["ada@example.com"]]
    assert ids_in(next(payroll.mail.emails[1].iter_attachments()).get_content().encode()) == [1, 2, 3]


def test_a_stored_file_is_not_uploaded_with_the_same_records_again(payroll):
    payroll.bank.on("*", {})
    payroll.build(READ, CHANGED, FILE, UPLOAD).fail()
    hire(payroll, 4)
    payroll.succeed()
    assert uploads(payroll) == [[1, 2, 3], [4]]


def test_a_file_of_totals_goes_with_the_rest(payroll):
    totals = {"id": "totals", "type": "summarize", "from": "changed", "totals": {"pay": "sum(pay)"}}
    sheet = WRITE | {"id": "sheet", "from": "totals", "path": "totals.csv"}
    payroll.build(READ, CHANGED, KEPT, totals, sheet, ZIP | {"files": ["file", "sheet"]}).fail()
    hire(payroll, 4)
    payroll.fail()
    payroll.succeed()
    assert [ids_in(ZipFile(path).read("totals.csv")) for path in sorted(payroll.out.iterdir())] == [[60], [5]]


@pytest.mark.parametrize("made_in_loop", [True, False])
def test_a_loop_uploads_no_record_twice_and_leaves_none_out(payroll, made_in_loop):
    banks = READ | {"id": "banks", "sql": "select 1 as odd union all select 0"}
    own = {"id": "own", "type": "filter", "from": "changed", "where": "row.id % 2 == each.row.odd"}
    before, inside = ([], [own, KEPT | {"from": "own"}]) if made_in_loop else ([KEPT], [])
    loop = {"id": "each", "type": "for_each", "from": "banks", "steps": [*inside, UPLOAD]}
    payroll.bank.on("*", {})
    payroll.build(READ, CHANGED, banks, *before, loop).fail()
    hire(payroll, 4)
    payroll.fail()
    payroll.succeed()
    assert uploads(payroll) == ([[1, 3], [2], [4]] if made_in_loop else [[1, 2, 3], [1, 2, 3], [4], [4]])


def test_an_upload_with_no_answer_goes_again_under_its_key_before_the_rest(payroll):
    connection = {"type": "http", "base_url": payroll.bank.url, "idempotency_header": "Key"}
    payroll.api.put("/connections/bank", connection)
    payroll.bank.on("*", {})
    payroll.build(READ, CHANGED, KEPT, UPLOAD).crash(2, after=False)
    hire(payroll, 4)
    payroll.succeed()
    first, second, third = (request.headers["Key"] for request in payroll.bank.requests)
    assert (uploads(payroll), first == second != third) == ([[1, 2, 3], [1, 2, 3], [4]], True)


def test_a_saved_file_holds_only_the_records_that_no_earlier_one_had(payroll):
    save = {"id": "save", "type": "save_file", "content": "{{ file.file }}", "connection": "out"}
    payroll.build(READ, CHANGED, KEPT, save | {"path": "pay-{{ run.id }}.csv"}).fail()
    payroll.fail()
    hire(payroll, 4)
    payroll.succeed()
    assert list(map(len, payroll.files())) == [3, 1]
