from tests.failed_records.conftest import READ
from tests.support.gnupg import key_ending_in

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
