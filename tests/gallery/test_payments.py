"""The two templates that send payments to a bank, on a real SFTP server."""

from decimal import Decimal
from importlib.resources import files

import pytest
import xmlschema

from tests.gallery.conftest import only

IBAN, OTHER_IBAN = "DE02120300000000202051", "NL91ABNA0417164300"
CHEQUES = {"cheque": "Check No", "amount": "amount", "issued": "day", "payee": "payee", "account": "12-3456"}
SEPA = {"id": "id", "amount": "amount", "payee": "payee", "iban": "iban", "remittance": "note", "status": "state"}
SEPA |= {"approved": "Approved", "payer": "Åcme & Co", "payer_iban": IBAN.lower()}
SEPA |= {"database": "erp", "table": "payments", "bank": "partner"}
FAILS_WHILE_AWAY = {"id": "later", "type": "sql_query", "connection": "erp", "sql": "select 1 as n from away"}


def taken(folder):
    """The bank collects its files."""
    found = [path.read_bytes() for path in sorted(folder.iterdir())]
    for path in folder.iterdir():
        path.unlink()
    return found


@pytest.fixture
def cheques(api, sql, use, partner, gpg):
    api.put("/connections/keys", gpg.document())
    number = "`Check No`" if sql.kind == "mysql" else '"Check No"'
    sql(f"create table cheques ({number} integer, amount decimal(12, 3), day date, payee varchar(99), state char(9))")
    blanks = {"status": "state", "void": "voided, stopped", "bank": "partner", "pgp": "keys"}
    return use("positive-pay", database="erp", table="cheques", **CHEQUES, **blanks)


def test_each_cheque_is_issued_once_and_voided_once(sql, cheques, partner, gpg):
    def lines():
        [text] = (gpg.receive(file).decode("ascii") for file in taken(partner))
        assert {len(line) for line in text.removesuffix("\r\n").split("\r\n")} == {120}
        return [line.rstrip() for line in text.splitlines()]

    cheques.go()
    assert taken(partner) == []
    sql("insert into cheques values (7, 1250.5, '2027-01-03', 'Müller & Søn', null), (8, 3, '2027-01-04', 'Birch', '')")
    sql("insert into cheques values (9, 1.005, '2027-01-04', 'Cedar', null)")
    cheques.go()
    account = "00000000000123456"
    assert lines() == [
        f"H{account}20270104",
        f"D{account}000000000700000012505020270103IMuller & Son",
        f"D{account}000000000800000000030020270104IBirch",
        f"T{account}000000000200000000125350",
    ]
    assert ["two decimal places" in cause for cause in cheques.causes()] == [True]
    sql("update cheques set payee = 'Mueller' where amount > 1000")
    sql("update cheques set state = 'Voided', amount = 0 where payee = 'Birch'")
    sql("update cheques set amount = 1 where payee = 'Cedar'")
    cheques.go()
    assert lines()[1:] == [
        f"D{account}000000000800000000000020270104VBirch",
        f"D{account}000000000900000000010020270104ICedar",
        f"T{account}000000000200000000000100",
    ]
    cheques.go()
    assert (taken(partner), cheques.causes()) == ([], [])


@pytest.fixture
def pay(sql):
    sql("create table payments (id varchar(50), amount varchar(20), payee text, iban text, note text, state text)")

    def add(id, amount="1", payee="Birch", iban=OTHER_IBAN, note="", state="approved"):
        sql(f"insert into payments values ('{id}', '{amount}', '{payee}', '{iban}', '{note}', '{state}')")

    return add


def transfers(folder, version="pain.001.001.09"):
    """The message id and the payments of the one file that is there, which must be valid and add up."""
    [file] = taken(folder)
    schema = xmlschema.XMLSchema((files("sepaxml") / "schemas" / f"{version}.xsd").read_text("utf-8"))
    document = schema.to_dict(file.decode())["CstmrCdtTrfInitn"]
    [batch] = document["PmtInf"]
    paid = {each["PmtId"]["EndToEndId"]: each for each in batch["CdtTrfTxInf"]}
    total = sum(each["Amt"]["InstdAmt"]["$"] for each in paid.values())
    for header in (document["GrpHdr"], batch):
        assert (header["NbOfTxs"], header["CtrlSum"]) == (str(len(paid)), total)
    return document["GrpHdr"]["MsgId"], paid


@only("sqlite")
@pytest.mark.parametrize(("version", "bic"), [("pain.001.001.09", "byladem1001"), ("pain.001.001.03", "")])
def test_a_transfer_is_valid_against_the_real_schema(pay, use, partner, version, bic):
    pay("A1", "10.5", "Müller & <Söhne>", "de02 1203 0000 0000 2020 51", "Invoice #7")
    pay("A2", state="draft")
    pay("A3", "1,234.00")
    use("sepa-credit-transfer", **SEPA, version=version, payer_bic=bic).go()
    _, paid = transfers(partner, version)
    assert list(paid) == ["A1", "A3"]
    assert paid["A1"] == {
        "PmtId": {"EndToEndId": "A1"},
        "Amt": {"InstdAmt": {"@Ccy": "EUR", "$": Decimal("10.50")}},
        "Cdtr": {"Nm": "Muller + Sohne"},
        "CdtrAcct": {"Id": {"IBAN": IBAN}},
        "RmtInf": {"Ustrd": ["Invoice 7"]},
    }


def test_bad_payments_wait_until_they_are_corrected_and_none_is_paid_twice(sql, pay, use, partner):
    feed = use("sepa-credit-transfer", **SEPA)
    for id, values in [("twice", {}), ("twice", {}), ("shared", {}), ("shared", {"amount": "2"}), ("", {})]:
        pay(id, **values)
    for number, amount in enumerate(["0", "-5", "1.001", "", "1,50", "1000000000"]):
        pay(f"amount{number}", amount)
    pay("typo", iban="NL91ABNA0417164301")
    pay("none", iban="")
    feed.go()
    first, paid = transfers(partner)
    assert list(paid) == ["twice"]
    assert any("check digits" in cause for cause in feed.causes())
    feed.go()
    assert taken(partner) == []
    sql("delete from payments where id = '' or (id = 'shared' and amount = '2')")
    sql(f"update payments set amount = '9', iban = '{IBAN}'")
    feed.go()
    second, paid = transfers(partner)
    assert sorted(paid) == [*(f"amount{number}" for number in range(6)), "none", "shared", "typo"]
    assert first != second
    pay("twice", "3")
    feed.go()
    sql("delete from payments where amount = '3'")
    feed.go()
    sql("update payments set state = 'held'")
    feed.go()
    sql("update payments set state = 'approved'")
    feed.go()
    assert taken(partner) == []


@only("sqlite")
def test_a_bad_payment_is_corrected_in_its_table_and_a_resubmit_sends_it_alone(api, sql, pay, use, partner):
    feed = use("sepa-credit-transfer", **SEPA)
    pay("good")
    pay("short", iban="NL58ABNA041716430")
    first = feed.go()
    assert (list(transfers(partner)[1]), "has 17 characters" in feed.causes()[0]) == (["good"], True)
    [item] = api.get("/failed-records")["items"]
    refusal = api.patch(f"/failed-records/{item['id']}", {"record": {"iban": IBAN}}, status=409)
    assert "Correct the record in its source" in refusal["detail"]
    sql(f"update payments set iban = '{IBAN}'")
    feed.resubmit(first, "succeeded")
    assert list(transfers(partner)[1]) == ["short"]
    feed.go()
    assert taken(partner) == []


@only("sqlite")
def test_a_run_that_fails_before_or_after_its_file_neither_drops_nor_repeats_a_payment(sql, pay, use, partner):
    feed = use("sepa-credit-transfer", **SEPA)
    feed.then(FAILS_WHILE_AWAY)
    pay("A1", "1")
    partner.rmdir()
    feed.go("failed")
    partner.mkdir()
    failed = feed.go("failed")
    assert list(transfers(partner)[1]) == ["A1"]
    sql("update payments set amount = '2'")
    feed.resubmit(failed, "failed")
    assert taken(partner) == []
    pay("A2", "20")
    sql("create table away (n integer)")
    feed.go()
    assert list(transfers(partner)[1]) == ["A2"]


@only("sqlite")
@pytest.mark.parametrize(
    "blank", [{"payer_iban": IBAN[:-1] + "2"}, {"payer_bic": "BYLADEM10"}, {"payer": "#"}, {"iban": "account"}]
)
def test_a_fault_names_its_blank(api, pay, partner, blank):
    refusal = api.post("/templates/sepa-credit-transfer/use", SEPA | blank, status=422)
    assert [error["field"] for error in refusal["errors"]] == list(blank)
