from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from console.common.errors import Invalid
from tests.connectors.files.conftest import only_in_a_folder
from tests.support.flows import run

pytestmark = only_in_a_folder

WRITE = {"id": "w", "type": "write_file", "connection": "inbox", "path": "out.xlsx"}
SHEETS = [{"name": 'Bank & "cash"', "from": "bank"}, {"name": "Ledger", "from": "ledger"}]


def sheets_in(root):
    return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(root / "out.xlsx")}


def test_each_source_has_its_sheet(host, root):
    ran = run([WRITE | {"sheets": SHEETS, "if_empty": "skip"}], host, bank=[], ledger=[{"id": 1}, {"id": 2}])
    assert ran.report("w").records == 2
    assert sheets_in(root) == {'Bank & "cash"': [], "Ledger": [("id",), (1,), (2,)]}


def test_the_step_s_own_records_are_never_left_out(host, root):
    run([WRITE | {"from": "bank", "sheets": SHEETS[1:]}], host, bank=[{"a": 1}], ledger=[{"b": 2}])
    assert sheets_in(root) == {"Records": [("a",), (1,)], "Ledger": [("b",), (2,)]}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"sheets": [SHEETS[1], SHEETS[0] | {"name": "LEDGER"}]}, "same name"), ({"path": "a.csv"}, "another format")],
)
def test_sheets_that_cannot_be_written_are_refused(host, fields, cause):
    with pytest.raises(Invalid, match=cause):
        run([WRITE | {"sheets": SHEETS} | fields], host, bank=[], ledger=[])


def test_widths_and_formats_suit_all_of_a_column(host, root):
    usual = {"id": 2027, "pay": 5, "rate": Decimal("0.5"), "day": datetime(2027, 1, 2), "at": date(2027, 1, 2), "x": ""}
    last = {"pay": Decimal("1234567.5"), "rate": Decimal("0.1234"), "at": datetime(2027, 1, 2, 9, 30), "x": "x" * 99}
    run([WRITE | {"from": "given"}], host, given=[usual] * 1000 + [usual | last])
    sheet = openpyxl.load_workbook(root / "out.xlsx").active
    formats = [cell.number_format.replace("\\", "") for cell in sheet[2]]
    assert formats == ["0", "#,##0.00", "#,##0.0000", "yyyy-mm-dd", "yyyy-mm-dd hh:mm", "General"]
    assert [sheet.column_dimensions[letter].width for letter in "ABCDEF"] == [8, 14, 8, 12, 18, 60]
