"""Which rows of a table are records. Each table is read both as CSV and as a worksheet."""

import csv
import io
from decimal import Decimal

import pytest

from console.flows.formats.registry import FORMATS
from tests.connectors.files.test_reading import batches, lines, read, refusal, workbook
from tests.support.flows import run

TABLE = "id,name,amount\n1,Ann,5\n2,Bob,6.50\n"
SUPPLIERS = "supplier,city,amount\nAcme,Rome,100\nBolt Ltd,Oslo,250.55\nCog,Bern,75\n"
BY_NAME = "name,team,amount\nAnn Lee,Sales,5\nBob,Stores,6.50\n"
PAY = "name,pay\nAnn,3000\nBob,2000\n"


@pytest.fixture(params=["csv", "xlsx"])
def saved(request):
    def save(text):
        rows = [[cell or None for cell in row] for row in csv.reader(text.splitlines())]
        return request.param, text if request.param == "csv" else workbook(s=rows)

    return save


def values(records):
    return [[value or "" for value in record.values()] for record in records]


@pytest.mark.parametrize(
    ("table", "footer"),
    [
        (TABLE, "Printed for Finance"),
        (TABLE, "Confidential,,"),
        (TABLE, "\n2"),
        (TABLE, "Report generated on Jan 1, 2027"),
        (TABLE, "Rows:,2\nSource:,ERP"),
        (TABLE, ",,all amounts in euros"),
        (TABLE, "\n*** Output cut at 2 rows ***\nFinance"),
        (BY_NAME, "Source: ERP,,"),
        (BY_NAME, "All of these amounts are gross,,"),
        (BY_NAME, "Page 1 of 1,,"),
        (BY_NAME, "Total: 11.50,,"),
        (BY_NAME, "Total,,"),
        ("amount\n5\n6\n", "Total"),
        ("email\na@example.com\nb@example.com\n", "End of report"),
        ("name,amount\nAnn,5\nBob,6\n", "\nPrinted on,2027-01-31"),
        ("account\nA-1\nA-2\n", "\nMade for Finance"),
    ],
)
def test_a_footer_is_no_record(saved, table, footer):
    file = saved(f"{table}{footer}\n")
    assert "looks like a note or a footer" in refusal(*file)
    assert read(*file, notes="skip") == read(*saved(table))
    assert len(read(*file, notes="keep")) > 2


@pytest.mark.parametrize(
    "text",
    [
        *[BY_NAME + row for row in ("Cy,,", "Thank you,,", "\nFinance,,", ",Sales,", "*Cy,,70", "Confidential,,70")],
        *[TABLE + row for row in ("Checked by,Dee", "New starter,Cy,", ",Cy,", ",,NA", "\n7,,")],
        "name,team,amount\nCy,,\nAnn Lee,Sales,5\nBob,Stores,6.50",
        *[f"name,mon,tue\n{row}\nBob,8,8\nCy,7,8" for row in ("Ann,sick,leave", "Ann,h,-", ",sick,")],
        "item,unit,qty\n,kg,\nOil,l,5\nSalt,g,7",
        TABLE.replace("\n", "\nNo.,Full name,Gross pay\n", 1),
    ],
)
def test_a_note_that_may_be_a_record_is_neither_read_nor_skipped(saved, text):
    file = saved(f"{text}\n")
    for choice in (None, "skip"):
        assert "may be a record that lacks values" in refusal(*file, notes=choice)
    assert len(read(*file, notes="keep")) == 3
    assert len(read(*file, notes="skip_unchecked")) == 2


@pytest.mark.parametrize(
    ("table", "total"),
    [
        (TABLE, "Total,,11.50"),
        (TABLE, ",Grand Total:,$11.50"),
        (TABLE, "Total (2 people),,11.50"),
        (TABLE, "合計,,11.50"),
        (TABLE, "Jumlah,,11.50"),
        *[("name,pay\nAnn,3000\nBob,2000\n", f"{word},5000") for word in ("Totaux", "Totali", "Razem", "Всего")],
        (TABLE, ",,11.50"),
        (TABLE, "TRAILER,2,11.50"),
        (TABLE, "Total,,11.50\n,,\n,,"),
        (TABLE, ",Closing balance,2"),
        ("name,amount\nAnn,5\nBob,6\n", "Sum of amount,11"),
        ("name,city\nAnn,Rome\nBob,Oslo\n", "Total,2 people"),
        (BY_NAME, "Total,All,11.50"),
        (TABLE, "FOOTER,2,20270131"),
        ("name,city\nAnn,Rome\nBob,Oslo\n", "Number of employees,2"),
        (BY_NAME, "Total payroll,,11.50"),
        ("name,amount\nAnn,5\nBob,6\n", ",11"),
    ],
)
def test_a_total_is_no_record(saved, table, total):
    file = saved(f"{table}{total}\n")
    assert "line 4: This row looks like a total" in refusal(*file)
    assert read(*file, total_row="skip") == read(*saved(table))
    assert len(read(*file, total_row="keep", notes="keep")) == 3


@pytest.mark.parametrize(
    "end",
    [
        "Jumlah,,425.55",
        "T,3,425.55",
        "Total payroll,,425.56",
        "Total,,425.55\nVAT,,85.11\nGross,,510.66",
        "Subtotal,,425.55\nTax,,10\nTotal,,435.55",
    ],
)
def test_the_sum_of_all_records_is_a_total_under_any_label(saved, end):
    file = saved(f"{SUPPLIERS}{end}\n")
    assert "line 5: This row looks like a total" in refusal(*file)
    assert read(*file, total_row="skip") == read(*saved(SUPPLIERS))


@pytest.mark.parametrize("name", ["Max", "Average", "Total Wine"])
def test_the_record_above_a_total_is_not_skipped_with_it(saved, name):
    records = read(*saved(f"name,pay\nAnn,5\nBob,6\n{name},7\nTotal,18\n"), total_row="skip")
    assert [each["name"] for each in records] == ["Ann", "Bob", name]


@pytest.mark.parametrize("text", ["supplier,amount\nAcme,100\nBolt,250\nTotal,80\n", SUPPLIERS + "Total,,80\n"])
def test_a_last_supplier_called_total_is_not_skipped(saved, text):
    assert "is not clearly the sum of those above" in refusal(*saved(text), total_row="skip")
    assert read(*saved(text), total_row="keep")[-1]["amount"] == "80"
    assert read(*saved(text), total_row="skip_unchecked")[-1]["amount"] != "80"


@pytest.mark.parametrize("groups", [("", "", ""), ("East", "West", "")])
def test_subtotals_with_no_label(saved, groups):
    text = "team,name,pay\nEast,Ann,50\nEast,Bob,61\n{},,111\nWest,Cy,70\nWest,Di,80\n{},,150\nTop,Ed,9\n"
    file = saved(text.format(*groups))
    assert "line 4: This row looks like a total" in refusal(*file)
    assert [each["name"] for each in read(*file, total_row="skip")] == ["Ann", "Bob", "Cy", "Di", "Ed"]


@pytest.mark.parametrize(
    "text",
    [
        "team,name,pay\nEast,Ann,150\nEast,Bob,0\nEast,Cy,61\nEast,,211\nWest,Di,9\n",
        "id,name,days,pay\n1,Ann,3,90\n2,Bob,4,70\n,,7,160\n3,Cy,1,20\n,,1,20\n4,Di,2,40\n,,2,40\n",
        "name,pay\nAnn,50\nBob,61\n,111\nCy,70\n,70\nDi,9\n,9\n",
        "name,pay\nAnn,50\nBob,61\n,111\nCy,30\nDi,9\n,39\nAll staff,150\n",
        "name,pay\nAnn,50\nBob,61\n,111\nCy,30\nDi,9\n,39\nTOTAL GBP,150\n",
        "name,pay\nAnn,50\nBob,61\nEast Total,111\nCy,0\nWest Total,0\nDi,9\n",
        "name,basic,bonus\nAnn,2000,\nBob,3000,\n,5000,0\nCy,4000,70\nDi,500,\n,4500,70\n",
        "name,kg\nAnn,12.375\nBob,8.5\n,20.875\nCy,4.125\nDi,30\n,34.125\n",
        'name,kg\nAnn,"12,375"\nBob,"8,5"\nCy,"4,125"\nDi,30\n,55\n',
        'name,pay\nAnn,"1,200"\nBob,8.5\nCy,4\nDi,30\n,1242.5\n',
        "name,mon,tue\nAnn,7.5,\nBob,8,8\n,15.5,8\nCy,4,8\nDi,8,7\n",
        "id,name,pay\n,Ann,2748.89\nE2,Bob,2923.53\n,,5672.42\nE3,Cy,50\nE4,Di,9\n",
        "name,pay\nAnn,50\nBob,0\n\nCy,61\n,111\nDi,9\n,120\n",
        "name,pay\nAnn,50\nBob,61\n,111\nCy,3\nDi,9\n,12\n,123\n",
    ],
)
def test_unlabelled_sums_over_zeros_gaps_and_subtotals(saved, text):
    assert [each["name"] for each in read(*saved(text), total_row="skip")] == ["Ann", "Bob", "Cy", "Di"]


@pytest.mark.parametrize(
    "text",
    [
        *[f"{PAY}\n{row}\n" for row in (",75", "Max,70", "Total Wine,70", "Shipping,7")],
        "order,name,qty,amount\n1,Ann,3,22.89\n\n,,2,18.98\n2,Bob,4,50\n",
        "order,name,qty,amount\n1,Ann,1,25\n,,1,25\n2,Bob,4,50\n",
        "order,name,qty,amount\n1,Ann,1,25\n2,Bob,4,50\n,,2,75\n3,Cy,1,9\n",
        "id,name,a,b\n1,Ann,1,0\n2,Bob,2,0\n,,3,0\n3,Cy,1,9\n",
        "id,name,a,b\n1,Ann,1,5\n2,Bob,2,4\n,,0,0\n3,Cy,1,9\n",
        "name,basic,bonus\nAnn,1000,20\nBob,4500,0\n\nDi,5500,\nEd,1000,\n",
        "date,text,out,left\n2027-01-04,Fee,50,950\n2027-01-05,Rent,25,925\n2027-01-06,TOTAL 4432 PARIS,75,\n",
    ],
)
def test_skip_passes_over_no_row_that_may_be_a_record(saved, text):
    for choice in (None, "skip"):
        assert "to Keep if it is a record" in refusal(*saved(text), total_row=choice)
    assert (
        values(read(*saved(text), total_row="keep", notes="keep"))
        == list(filter(None, csv.reader(text.splitlines())))[1:]
    )


def test_a_nameless_record_among_labelled_subtotals_is_not_skipped(saved):
    text = PAY + "East Total,5000\nCy,70\n,70\nWest Total,140\n"
    assert "line 6: This row looks like a total, but" in refusal(*saved(text), total_row="skip")


def test_a_row_that_is_set_aside_does_not_vouch_for_the_next(saved):
    bad, text = [], "name,pay\nAnn,70\n,70\nBob,50\n,50\nCy,9\n"
    good = read(*saved(text), total_row="skip", reject=lambda record, fault: bad.append(fault.line))
    assert (len(good), bad) == (3, [3, 5])


def test_a_nameless_record_is_no_total_of_amounts_that_cancel_out():
    assert len(read("csv", "name,pay\n" + "Ann,500\nBob,-499.99\n" * 480 + ",70\nCy,5\n", total_row="skip")) == 962


@pytest.mark.parametrize("row", [",,2027,1,70", ",,2027,1,90", ",,2027,3,15", "Total,,2027,1,15"])
def test_skip_passes_over_no_row_for_what_a_record_has_by_chance(saved, row):
    file = saved(f"name,team,year,grade,pay\nAnn,IT,2027,2,45\nBob,HR,2027,2,20\nCy,IT,2027,1,70\n{row}\n")
    assert "line 5: This row looks like a total, but is not clearly the sum" in refusal(*file, total_row="skip")


@pytest.mark.parametrize(("row", "is_total"), [(",,1,20,7", False), (",,1,55,12", True), (",,2,60,13", True)])
@pytest.mark.parametrize("end", ["", "3,10,0,25,6\n"])
def test_gaps_in_a_table_of_numbers(saved, row, is_total, end):
    file = saved(f"id,site,flag,hours,days\n1,10,0,35,5\n2,20,1,20,7\n{row}\n{end}")
    assert len(read(*file, total_row="skip_unchecked")) == 3 - is_total + bool(end)


@pytest.mark.parametrize("title", ["", "Prices\n\n"])
def test_one_column_with_row_labels(saved, title):
    assert read(*saved(f"{title},amount\n0,12.5\n1,13.0\n"))[0] == {"column_1": "0", "amount": "12.5"}


def test_a_heading_between_records_is_no_record(saved):
    assert "line 4: This row looks like a note" in refusal(*saved(BY_NAME + "Temps,,\nCy,Sales,7\n"))


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Smith,Sales\nBob,Jones,Ops\n",
        "Ann,Smith,TBC\nBob,Jones,100\n",
        "Ann,Smith,sick\nBob,Jones,100\nCy,Fox,5\n",
        "Ann,VOID,VOID\nBob,100,5\n",
        "1001,Absent,Unpaid\n1002,100,5\n",
        "Ann,Price,Manager\nBob,Jones,Clerk\n",
        "Ann,Smith,Sales\nBob,Jones,IT\nCy,Fox,HR\nDi,Ray,IT\n",
        "ann,smith,sales\nbob,jones,ops\n",
        "Ann,Boise,ID\nBob,Reno,NV\n",
        "Ann,Paramaribo,Suriname\nBob,Lima,Peru\n",
        "Ann,Smith,5\nBob,Jones,pending\n",
    ],
)
def test_a_first_row_that_nothing_tells_from_a_record_is_not_guessed_at(saved, text):
    assert "line 1: Nothing shows whether this row is the header or a record." in refusal(*saved(text))
    rows = list(csv.reader(text.splitlines()))
    assert values(read(*saved(text), columns=["a", "b", "c"], header_row=0)) == rows
    assert values(read(*saved(text), header_row=1)) == rows[1:]


@pytest.mark.parametrize(
    ("steps", "is_expected"),
    [
        ([{"type": "filter", "from": "r", "where": "row.Ploeg != 'Ops'"}], True),
        ([{"type": "sort", "from": "r", "by": ["Ploeg"]}], True),
        ([{"type": "for_each", "from": "r", "steps": [{"id": "m", "type": "message", "text": "{{ row.Wie }}"}]}], True),
        ([{"type": "sort", "from": "other", "by": ["Ploeg"]}], False),
        ([{"type": "write_file", "from": "r", "path": "copy.csv"}], True),
        ([{"type": "write_file", "from": "r", "path": "copy.csv", "header": False}], False),
        ([{"type": "write_file", "from": "r", "path": "copy.json"}], False),
        ([], False),
    ],
)
def test_a_field_that_a_later_step_names_shows_the_header(steps, is_expected):
    first = {"id": "r", "type": "read_files", "format": "csv", "content": "{{ other.first.Ploeg }}"}
    ran = run([first, *({"id": "later", **step} for step in steps)], other=[{"Ploeg": "Wie,Ploeg\nBob,Ops\n"}])
    if is_expected:
        assert ran.records("r") == [{"Wie": "Bob", "Ploeg": "Ops"}]
    else:
        assert "Nothing shows whether" in ran.failure.message


@pytest.mark.parametrize(("below", "value"), [("Bob,100\n", "{{ row.pay | default(0) }}"), ("", "{{ row.pay }}")])
def test_a_row_that_lacks_the_flows_fields_is_no_header_where_no_step_would_miss_them(below, value):
    def mapped(first):
        read = {"id": "r", "type": "read_files", "format": "csv", "content": f"{first}\n{below}"}
        return run([read, {"id": "m", "type": "map", "from": "r", "fields": {"n": value}}])

    assert "Nothing shows whether" in mapped("Ann,Absent").failure.message
    assert mapped("Wie,Pay").records("m") == [{"n": "100"}] * bool(below)


@pytest.mark.parametrize(("text", "count"), [("Wie,Loon\n", 0), ("Ann,Absent\nBob,100\n", 1)])
def test_a_header_that_only_a_person_can_know_is_asked_about(saved, text, count):
    asked = []
    assert len(read(*saved(text), ask=asked.append)) == count
    [(_, answers)] = asked
    yes, no = (read(*saved(text), ask=asked.append, **settings) for settings in answers.values())
    assert (len(yes), values(no), len(asked)) == (count, list(csv.reader(text.splitlines())), 1)


@pytest.mark.parametrize(
    ("table", "end"),
    [
        (PAY, "All staff,5000"),
        (PAY, "Everyone,5000\nPrinted on Monday"),
        ("pay,name\n3000,Ann\n2000,Bob\n", "5000,All staff"),
        ("id,name,pay\n1,Ann,3000\n2,Bob,2000\n", ",All staff,5000"),
        ("name,team,pay\nAnn,Sales,3000\nBob,Ops,0\nCy,Ops,2000\n", "Whole firm,Various,5000"),
        ("name,pay\n" + "".join(f"Ann {n},100\n" for n in range(10)), "Payroll,1000"),
    ],
)
def test_a_closing_sum_is_a_total_under_a_label_of_its_own(saved, table, end):
    file = saved(f"{table}{end}\n")
    assert f"line {len(table.splitlines()) + 1}: This row looks like a total" in refusal(*file)
    assert read(*file, total_row="skip", notes="skip") == read(*saved(table))


@pytest.mark.parametrize(
    ("table", "last"),
    [
        ("name,pay\nAnn,3120.55\nBob,2044.10\n", "Cy,5164.65"),
        *[(PAY, f"{label},5000") for label in ("Payroll", "Firm", "Acme Ltd", "Cy")],
        (TABLE, ",Cy,11.50"),
        ("id,name,pay\nS1,Ann,50\nS2,Bob,50\n", "S3,All Saints School,100"),
        ("name,pay\nAnn,700\nBob,0\n", "All Star Ltd,700"),
        ("name,unit,pay,rate\nAnn,EUR,3000,20\nBob,EUR,2000,30\n", "Payroll,EUR,5000,25"),
    ],
)
def test_a_last_row_that_may_equal_the_sum_by_chance_is_neither_read_nor_skipped(saved, table, last):
    file = saved(f"{table}{last}\n")
    for choice in (None, "skip"):
        assert "line 4: This row comes to as much as those above" in refusal(*file, total_row=choice)
    assert values(read(*file, total_row="keep"))[2] == last.split(",")
    assert read(*file, total_row="skip_unchecked") == read(*saved(table))


def test_a_total_shows_that_the_sum_above_it_is_a_record(saved):
    assert len(read(*saved(PAY + "Cy,5000\nTotal,10000\n"), total_row="skip_unchecked")) == 3
    assert (
        len(read(*saved(PAY + "Cy,1000\nDi,6000\nSubtotal,12000\nEd,500\nTotal,12500\n"), total_row="skip_unchecked"))
        == 5
    )


def test_the_closing_sum_of_a_table_of_many_batches():
    table = "name,pay\n" + "Ann,2\n" * 5000
    assert len(read("csv", table + "All staff,10000\n", total_row="skip")) == 5000
    assert "line 5002: This row comes to as much" in refusal("csv", table + "Bob,9000\n", total_row="skip")


@pytest.mark.parametrize("count", [20, 750, 1600])
def test_a_total_that_refunds_have_made_small(saved, count):
    table = "name,pay\nAnn,-9000.25\n" + f"Bob,{Decimal(9000) / count:.2f}\n" * count + "Cy,2.10\n" * count
    total = sum(Decimal(line.partition(",")[2]) for line in table.splitlines()[1:])
    assert len(read(*saved(f"{table}Firm,70\n"))) == 2 * count + 2
    assert f"line {2 * count + 3}: This row" in refusal(*saved(f"{table}Firm,{total}\n"))


@pytest.mark.parametrize("last", ["All staff,,7", "Payroll,,7", "All staff,Ops,7", "Payroll,Ops,7", "Total,Ops,7"])
def test_a_long_table_is_added_up_exactly(last):
    table = "Pay\nname,team,pay\nCy,Ops,7\n" + "Ann,Ops,20\nBob,Ops,-20\n" * 1500
    assert "line 3004: This row" in refusal("csv", f"{table}{last}\n")
    told = []
    choice = "skip_unchecked" if last.startswith("Payroll") else "skip"
    assert len(read("csv", f"{table}{last}\n", total_row=choice, tell=told.append)) == 3001
    assert told == ["The title above line 2 was passed over.", "Rows of totals were passed over: line 3004."]
    assert len(read("csv", f"{table}All Saints,Ops,7.50\n")) == 3002


def test_a_bad_row_counts_towards_the_total_and_is_set_aside_once():
    text, bad = "name,pay\nCy,7,late\n" + "Ann,20\nBob,-20\n" * 1500 + "Firm,7\n", []
    assert len(read("csv", text, reject=lambda record, fault: bad.append(fault.line))) == 3000
    assert bad == [2, 3003]


class Counting(io.BytesIO):
    taken = 0

    def read(self, size=-1):
        self.taken += len(data := super().read(size))
        return data


def test_a_long_table_is_read_again_once_for_all_its_columns():
    file = Counting(("name,a,b,c\n" + "Ann,20,30,40\n" * 3500 + ",21,31,41\n").encode())
    assert sum(map(len, FORMATS["csv"].read(file, FORMATS["csv"].read_options()))) == 3501
    assert file.taken <= 2.5 * len(file.getvalue())


@pytest.mark.parametrize("line", ["P{0}x y,{0}.50", "{0},P{0}x y,-5", "P{0}x y,Q{0}x y,-5", "E{0},-5"])
def test_an_ordinary_table_is_read_once(line):
    names = ["id", "name", "pay"][-line.count(",") - 1 :]
    file = Counting("\n".join([",".join(names), *map(line.format, range(1, 3500))]).encode())
    assert sum(map(len, FORMATS["csv"].read(file, FORMATS["csv"].read_options()))) == 3499
    assert file.taken < 1.5 * len(file.getvalue())


@pytest.mark.parametrize(
    "text",
    [
        "name,pay\nAnn,3120.55\nBob,2044.10\nSales,5164.65\nCy,100\n",
        "name,pay\nAnn,9000\nBob,3120.55\nCy,2044.17\nSales,5164.72\nDi,100\n",
        "name,pay\nAnn,9000\nBob,3120.55\nCy,2044.17\nSales,5164.72\n",
        "code,pay\nA1,3120.55\nB2,-44.10\nSales,3076.45\nC3,100\n",
        "name,team,pay\nAnn,A,3000\nBob,B,2000\nSales,,5000\nCy,B,100\n",
        "item,year,jan,feb,price\nBolt,2027,421,24,5\nNut,2027,382,29,2\nSales,2027,803,53,3\nHose,2027,10,5,9\n",
        "name,rate,grade,pay\nAnn,12,3,3120.55\nBob,14,5,2044.17\nSales,13,4,5164.72\nCy,9,1,100\n",
        PAY + "Sales,5000\nCy,100\nFirm,5100\n",
        PAY + "Sales,5000\nCy,1000\nDi,1500\n",
        PAY + "Cy,1000\nSales,6000\nDi,7000\n",
        "name,pay\nAnn Lee,3000\nBob Ray,2000\nSales,5000\nCy Fox,7000\n",
        "name,pay\nAnn Lee,500\nBob Ray,3000\nCy Fox,2000\nSales,5000\nDi Cole,1000\n",
        "name,days,pay\nAnn,10,3000\nBob,20,2000\nSales,30,5000\nCy,40,7000\n",
        "id,name,pay\n" + "1,Ann,30\n2,Bob,20\n,Sales,50\n" * 4 + "3,Cy,70\n",
    ],
)
def test_a_lone_subtotal_under_a_label_of_its_own(saved, text):
    assert "This row comes to as much as those above it" in refusal(*saved(text))
    records = [row for row in csv.reader(text.splitlines()[1:]) if {"Sales", "Firm"}.isdisjoint(row)]
    assert values(read(*saved(text), total_row="skip_unchecked")) == records


@pytest.mark.parametrize("end", ["", "All staff,5350\n", "Total,5350\n"])
def test_subtotals_under_labels_of_their_own(saved, end):
    file = saved(f"{PAY}Sales,5000\nCy,100\nDi,250\nStores,350\n{end}")
    assert "line 4: This row comes to as much as those above it" in refusal(*file)
    assert [row[0] for row in values(read(*file, total_row="skip_unchecked"))] == ["Ann", "Bob", "Cy", "Di"]


def test_such_subtotals_refuse_a_table_of_many_batches():
    table = "name,pay\n" + "Ann,30\nBob,20\nSales,50\n" * 1000
    assert "seems to have subtotals" in refusal("csv", table, total_row="skip_unchecked")


@pytest.mark.parametrize(
    ("group", "amount", "is_subtotal"),
    [
        ("Ann,Ops,3000\nBob,Ops,2000\n", "5000", True),
        ("Ann,Ops,120.55\nBob,Ops,744.17\n", "864.72", True),
        ("", "6400000", True),
        ("Ann,Ops,300\nBob,Ops,200\n", "500", False),
        ("", "9100", False),
    ],
)
def test_a_lone_subtotal_far_down_a_table(group, amount, is_subtotal):
    text = "name,team,pay\n" + "Cy,Ops,1000\nDi,IT,3000\n" * 1600 + f"{group}Sales,,{amount}\nEd,IT,100\n"
    if is_subtotal:
        assert f"line {len(text.splitlines()) - 1}: This table seems to have subtotals" in refusal("csv", text)
    assert len(read("csv", text, total_row="keep" if is_subtotal else None)) == text.count("\n") - 1


def test_a_total_in_csv_may_be_a_formula():
    assert "looks like a total" in refusal("csv", BY_NAME + "Total,,=SUM(C2:C3)\n")


@pytest.mark.parametrize(
    "text",
    [
        "team,pay\nAnn,7\nEast Total,7\nBob,5\n",
        "team,name,pay\nEast,Ann,0\nEast Total,,0\nWest,Bob,5\n",
        "team,name,hours\nEast,Ann,7:30\nEast Total,,7:30\nWest,Bob,5:00\n",
    ],
)
def test_the_subtotal_of_one_record(saved, text):
    assert len(read(*saved(text), total_row="skip")) == 2


def test_a_report_with_headings_and_subtotals(saved):
    file = saved(
        "id,name,amount\nNorth,,\n1,Ann,5\n2,Bob,6\n,Subtotal,11\n\nSouth,,\n3,Cy,7\nSouth Total,,7\n"
        "Total,,18\n\nPrinted on Monday\n"
    )
    told = []
    assert [each["id"] for each in read(*file, total_row="skip", notes="skip", tell=told.append)] == ["1", "2", "3"]
    assert told == [
        "Rows of notes were passed over: line 2 and 2 more.",
        "Rows of totals were passed over: line 5 and 2 more.",
    ]


@pytest.mark.parametrize(
    "second",
    [",,EUR", ",as in passport,(EUR)", "-,-,-", ",-,-", ",%,%", ",kg,m2", "Unit,,1000 EUR"],
)
def test_a_second_row_of_the_header_is_no_record(saved, second):
    file = saved(TABLE.replace("\n", f"\n{second}\n", 1))
    assert "line 2: This row looks like units or more of the header" in refusal(*file)
    assert read(*file, notes="skip") == read(*saved(TABLE))
    assert len(read(*file, notes="keep")) == 3


@pytest.mark.parametrize("units", [",EUR,EUR", ",EUR/h,h", ",-,-", "Unit,kg,kg"])
@pytest.mark.parametrize("records", ["", "Ann,5,6\n"])
def test_units_above_one_record_or_none(saved, units, records):
    assert len(read(*saved(f"name,amount,time\n{units}\n{records}"), notes="skip")) == bool(records)


def test_an_average_beside_a_total_is_skipped_with_it(saved):
    assert len(read(*saved("name,amount\nAnn,5\nBob,6\nTotal,11\nAverage,5.5\n"), total_row="skip")) == 2


def test_a_subtotal_that_fills_its_row_is_known_by_its_sum(saved):
    file = saved("team,name,amount\nA,Ann,5\nA,Bob,6\nA,Total,11\nB,Cy,7\n")
    assert "line 4: This row looks like a total" in refusal(*file)


@pytest.mark.parametrize("count", [998, 999, 1000, 1999])
def test_the_end_is_found_wherever_a_batch_ends(count):
    table = "n,amount\n" + "".join(f"x{n},2\n" for n in range(count))
    text = f"{table}Total,1\n\nMade for Finance\n" + ",\n" * 2500
    assert lines("csv", text, total_row="skip_unchecked", notes="skip") == list(range(2, count + 2))
    assert "looks like a total" in refusal("csv", f"{table},{2 * count}\n")


@pytest.mark.parametrize("empty", ["\n", ",\n"])
def test_any_number_of_empty_rows_at_the_end_change_nothing(empty):
    table = "name,pay\n" + "Ann,20\n" * 1010 + "Bob,9000\n"
    assert read("csv", table + empty * 2500) == read("csv", table)
    assert (
        len(read("csv", PAY + "Cy,70\n" * 70 + "Sales,9900\nDi,5\n" + empty * 2500, total_row="skip_unchecked")) == 73
    )


@pytest.mark.parametrize(
    "text",
    [
        "id,name,amount\n--,----,------\n1,Ann,5\n2,Bob,6.50\n\n(2 rows affected)\n",
        TABLE + "(2 rows)\n",
        TABLE + "\n2 rows selected.\n",
        "id,name,amount\n1,Ann,5\n\ufeffID,Name,Amount\n2,Bob,6.50\n",
        "id,name,amount\n\n1,Ann,5\n\n2,Bob,6.50\n\n",
    ],
)
def test_what_can_only_be_furniture_is_passed_over(saved, text):
    assert read(*saved(text)) == read(*saved(TABLE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Name,,Pay\n" + TABLE, "line 2: Column 2 holds a value, but has no name in the header. If line 1 is only"),
        (TABLE + "name,id,amount\nCy,3,7\n", "line 4: This row looks like the header of a second table."),
        (TABLE + "\n(3 rows affected)\n", "line 5: This footer counts 3 rows, but there are 2."),
        (TABLE + "\nteam,head,budget\n7,Dee,100\n", "line 5: This row looks like the header of a second table."),
    ],
)
def test_a_fault_of_the_whole_table_is_not_one_bad_record(saved, text, cause):
    assert cause in refusal(*saved(text), notes="skip", reject=lambda *_: None)


@pytest.mark.parametrize(
    "text",
    [
        TABLE + "3,,\n",
        TABLE + "3,,3\n",
        TABLE + "3,Cy,11.50\n",
        PAY + "Ann,5000\n",
        PAY + "Cy,5000\nDi,6000\n",
        "name,net,tax\nAnn,3000,600\nBob,2000,400\nCy,5000,1000\nDi,6000,1200\n",
        "title,name,pay\n,Ann,-\nDr,Bob,5\n",
        "from,to\nEUR,USD\n",
        "account,centre,side,pay\n6000,CC1,D,100\n6100,CC2,D,50\n6200,CC2,D,25\n1000,,C,175\n",
        "id,name,days,note\n1,Ann,1,x\n2,Bob,1,y\n3,Cy,1,z\n4,Di,3,\n",
        "id,name,pay\nS1,Acme,50\nS2,Whole Foods,50\n",
        "name,year,pay\nAnn,2026,10\nAlle Hansen,2026,30\n",
        "dept,name\n10,Sales\n20,Stores\n30,Ops\n",
        "id,name,pay\n1,Ann,30\n2,Bob,20\n3,Cy,50\n4,Di,10\n5,Eve,15\n6,Fay,25\n",
        "EmpNo,CostCentre\nAnn,Ops\n",
        PAY + "All Star Ltd,700\n",
        "name,pay\nAnn,9.99\nBob,12.50\nCy,-12.50\nDi,9.99\nEd,4\n",
        f"name,parcel\nAnn,{'9' * 34}\nBob,{'8' * 34}\nCy,{'7' * 34}\n",
        "item,jan,feb,mar\nBolt,421,24,59\nNut,382,29,2\nPipe,803,62,7\nHose,10,5,9\n",
        "Month,EUR\nMay,5\n",
        "fruit,Weight\nApple,5\n",
        "name,team,pay\nAnn,Sales,3000\nBob,Ops,2000\nCy,Stores,5000\n",
        "name,days,pay\nAnn,1,300\nBob,1,200\nCy,2,400\n",
        "First name,Team\nAnn,Sales\n",
        "Employee,Manager\nAnn,Bob\n",
        "wie,ploeg\nAnn,Sales\n",
        "WIE,PLOEG\nAnn,Sales\nBob,Ops\nCy,Ops\n",
        "Wie,Post\nAnn,ann@example.com\n",
        "Wie,Kamer\nAnn,B12\nBob,C7\n",
        "Wie,Loon\nAnn,NULL\nBob,5\n",
        TABLE + "X9,Cy,\n",
        TABLE + "\n3,Cy,7\n",
        TABLE + "3,Total Wine,\n4,Total,8\n",
        BY_NAME + "Total Wine,,3\nTotalEnergies,Oil,11.50\n",
        BY_NAME + "Page Turner,,3\nSource Ltd,,4\n",
        "name,email\nAnn,a@example.com\nBob Ray,\n",
        "name,amount\nAnn,pending\nBob,5\nCy,6\n",
        "rating,votes\nGood,5\nPoor,2\nAverage,4\n",
        "name,qty\na,1\nb,2\nc,3\n",
        "metric,value\nTotal sales,10\nTotal costs,4\nTotal visits,77\n",
        "region,2025,2026\nNorth,2020,3\nSouth,4,5\n",
        "product,2027-01,2027-02\nBolt,1,2\n",
        "id,Q1,address1\n1,5,B2\n",
        "name,type\nname,text\nage,number\n",
        "word\nend of it\nTotal\nNote: x\nword\n",
        "id,amount,2026\n1,5,7\n2,6,8\n",
        "country,2024\nFR,5000\nDE,6\n",
        "country,code,1960,1970\nFrance,FR,5.5,6.1\n",
        "2023,2024,2025\n5,6,7\n8,9,10\n",
        "sku,10,20,50\nA1,5.00,4.50,4.00\n",
        SUPPLIERS + "Total,,80\nTotal,,30\nZed,Riga,1\nColgate Total,,9\nYew,Riga,2\n",
        SUPPLIERS + "Total,Paris,75\nZed,Riga,1\n",
        SUPPLIERS + "Total S.A.,,80\n",
        SUPPLIERS + "Max,,7\n",
        SUPPLIERS + "Trailer,Riga,20\n",
        SUPPLIERS + "The Big Box Co,Riga,\n",
        "name,qty\na,1\nb,2\nc,3\nd,6\n",
        "product,qty\nPaste,1\nBrush,1\nTotal Care,2\nFloss,3\n",
        "name,qty,price\nAnn,NULL,N/A\nBob,5,6\nCy,7,8\n",
        TABLE + "MISC,Other,\n",
        "team,name,pay\nEast,Ann,150\nEast,Bob,100\nEast,Cy,200\nEast,,300\nWest,Di,100\n",
        "ref,amount\nE1,100\nE2,150\nE3,50\n,200\nE5,100\n",
        "ref,amount\nE1,100\nE2,150\nE3,50\n,200\n",
        "ref,amount\n" + "E,70\n" * 40 + ",30\nE2,150\nE3,50\n,200\nE5,100\n",
        "name,pay\nAnn,700\nBob,\nCy,100\nDi,200\nEd,300\nFay,600\nGus,800\n",
        "name,pay\nAnn Lee,5\nEd de la Cruz,\nBob Ray,6\n",
    ],
)
def test_an_ordinary_table_is_read_whole_and_without_a_word(saved, text):
    told = []
    assert values(read(*saved(text), tell=told.append)) == list(filter(None, csv.reader(text.splitlines())))[1:]
    assert told == []


@pytest.mark.parametrize(
    "text",
    [
        "1001,Ann,12.50\n1002,Bob,7.00\n1003,Cy,3.25\n",
        "1001,Ann,12.50\n",
        "1001,Ann,pending\n1002,Bob,7.00\n",
        "Ann,Lee,2000\nBob,Ray,3500\n",
        "Ann,Lee,31-JAN-27\nBob,Ray,01-FEB-27\n",
        "Ann,Lee,ann@example.com\nBob,Ray,bob@example.com\n",
        "E001,Ann,Lee\nE002,Bob,Ray\n",
        "Ann,Lee,(555) 123-4567\nBob,Ray,(555) 123-4568\n",
        "Ann,Lee,12 High St\nBob,Ray,7 Low Rd\n",
        "Ann,Lee,Sales\nBob,Ray,Sales\n",
        "Ann,2025,2026\nBob,2020,2021\n",
        "Ann,Lee,Y\nBob,Ray,N\n",
        "Ann,Lee,https://example.com/a\nBob,Ray,https://example.org\n",
        "Ann,Lee,GB29NWBK60161331926819\nBob,Ray,DE89370400440532013000\n",
    ],
)
def test_a_first_record_is_not_taken_for_a_header(saved, text):
    assert "line 1: This row looks like a record, not a header." in refusal(*saved(text))
    rows = list(csv.reader(text.splitlines()))
    assert read(*saved(text), columns=["a", "b", "c"]) == [dict(zip("abc", row, strict=True)) for row in rows]
    assert len(read(*saved(text), header_row=1)) == len(rows) - 1


def test_what_stands_above_a_header_of_usual_names(saved):
    table = "First name,Team\nAnn,Sales\n"
    assert read(*saved(f"Staff\n{table}")) == [{"First name": "Ann", "Team": "Sales"}]
    assert "line 1: This may be a title above line 2" in refusal(*saved(f"Details,Placing\n{table}"))


def test_named_columns_and_a_header(saved):
    file, names = saved(TABLE), ["a", "b", "c"]
    assert read(*file, columns=["id", "name", "amount"]) == read(*file)
    assert "line 1: This row looks like a header." in refusal(*file, columns=names)
    assert "line 1: This row looks like a header." in refusal(*saved("Name,Team\nAnn,Sales\n"), columns=["a", "b"])
    assert read(*file, columns=names, header_row=1)[0] == {"a": "1", "b": "Ann", "c": "5"}
    assert "has 3 cells, but the step names only 2" in refusal(*saved("1,2,3\n"), columns=["a", "b"])
    assert "names 3 columns, but the file has 2" in refusal("csv", "1,2\n", columns=names)
    assert read("csv", "1,50;2,00\n", columns=["a", "b"]) == [{"a": "1,50", "b": "2,00"}]


def test_columns_with_one_name_get_their_own(saved):
    [batch] = batches(*saved("phone,phone,Phone_2,phone\n1,2,3,4\n"))
    assert batch.records() == [{"phone": "1", "phone_3": "2", "Phone_2": "3", "phone_4": "4"}]


def test_a_note_beside_a_row_is_one_bad_record(saved):
    bad = []
    good = read(
        *saved(TABLE + "3,Cy,7,,ask Dee\n4,Di,8\n"), reject=lambda record, fault: bad.append((record, fault.line))
    )
    assert [each["id"] for each in good] == ["1", "2", "4"]
    assert bad == [({"id": "3", "name": "Cy", "amount": "7", "column_5": "ask Dee"}, 4)]


@pytest.mark.parametrize(
    ("text", "bad_lines"),
    [
        (TABLE + "3,Cy\nRay,7\n4,Di,8\n", [4, 5]),
        (TABLE + "3,7\n4,Di,8\n", [4]),
        (TABLE + "3,C", [4]),
        (TABLE + "3\n", [4]),
        ("id,name,phone,note\n1,Ann,555,hi\n2,Bob,n/a\n", []),
        ("id,name,note\n1,Ann,\n2,Bob,x\n3,Ray,Cy,\n", [4]),
        (TABLE + "3,Cy\n4,Di,8,\n5,Ed,9", []),
        (TABLE + "\x1a", []),
        (TABLE + "3,Cy\u2028Ray\x85,7\n", []),
    ],
)
def test_a_line_that_has_lost_or_gained_a_delimiter(text, bad_lines):
    found = []
    read("csv", text, notes="skip", reject=lambda record, fault: found.append(fault.line))
    assert found == bad_lines


@pytest.mark.parametrize("delimiter", "\t,;|")
@pytest.mark.parametrize("between", [[], [["9", "bolt", "1"]]])
def test_stray_quotation_marks_join_no_rows(delimiter, between):
    rows = [["id", "name", "qty"], ["1", '"A grade', "5"], *between, ["2", 'pipe 12"', "6"], ["3", "nut", "7"]]
    text = "".join(delimiter.join(row) + "\n" for row in rows)
    assert "line 2: A quotation mark joins this line" in refusal("csv", text)
    assert values(read("csv", text, quotes="text")) == rows[1:]
    assert len(read("csv", text, quotes="enclose")) == 2


@pytest.mark.parametrize(
    "cell", ["1 High St\nTown, County", "9 Elm St\nReno,NV 89501", "a\nb\nc", '{""a"":1,\n""b"":2,""c"":3}']
)
def test_a_cell_of_several_lines_is_no_stray(cell):
    assert read("csv", f'id,text\n1,"{cell}"\n') == [{"id": "1", "text": cell.replace('""', '"')}]


@pytest.mark.parametrize("text", ["<!DOCTYPE html>\n<p>Sign in", "-----BEGIN PGP MESSAGE-----\n\nhQEM\n"])
def test_other_text_is_not_a_table_of_one_column(text):
    assert "not CSV" in refusal("csv", text)


@pytest.mark.parametrize("mark", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("setting", ["UTF-8", "Windows-1252", "UTF-16"])
@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("csv", "name\r\nZoë\r\n"),
        ("json", '{"name": "Zoë"}'),
        ("xml", '<?xml version="1.0" encoding="utf-16"?><a><b name="Zoë"/></a>'),
    ],
)
def test_a_byte_order_mark_decides_the_encoding(format, text, setting, mark):
    assert read(format, f"\ufeff{text}".encode(mark), encoding=setting) == [{"name": "Zoë"}]
