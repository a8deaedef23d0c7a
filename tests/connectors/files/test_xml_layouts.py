from decimal import Decimal
from importlib.resources import files

import pytest
import xmlschema

from console.common.errors import Invalid
from tests.connectors.files.conftest import drop, files_in, only_in_a_folder
from tests.support.flows import run

pytestmark = only_in_a_folder

PAIN = (files("sepaxml") / "schemas" / "pain.001.001.03.xsd").read_text("utf-8")
NAMESPACE = "urn:iso:std:iso:20022:tech:xsd:pain.001.001.03"
WRITE = {"id": "w", "type": "write_file", "from": "given", "connection": "inbox", "path": "out.xml"}
READ = {"id": "r", "type": "read_files", "connection": "inbox", "pattern": "*.xml"}
LAYOUT = {"root": "Document", "record": "CstmrCdtTrfInitn/PmtInf/CdtTrfTxInf", "namespace": NAMESPACE, "schema": PAIN}
IBAN = "DE02120300000000202051"
PAYMENTS = [
    {"id": "A1", "name": "Müller & Co", "iban": IBAN, "amount": Decimal("10.50"), "note": "Invoice 7"},
    {"id": "A2", "name": "Birch", "iban": IBAN, "amount": 4, "note": None},
]
TRANSFER = {
    "PmtId": {"EndToEndId": "{{ row.id }}"},
    "Amt": {"InstdAmt": {"@Ccy": "EUR", "#text": "{{ row.amount }}"}},
    "Cdtr": {"Nm": "{{ row.name }}"},
    "CdtrAcct": {"Id": {"IBAN": "{{ row.iban }}"}},
    "RmtInf": {"Ustrd": "{{ row.note }}"},
}
ENVELOPE = {
    "CstmrCdtTrfInitn": {
        "GrpHdr": {
            "MsgId": "M{{ run.id }}",
            "CreDtTm": "{{ run.event_time }}",
            "NbOfTxs": "{{ given.count }}",
            "CtrlSum": "{{ sums.first.total }}",
            "InitgPty": {"Nm": "Acme"},
        },
        "PmtInf": {
            "PmtInfId": "P1",
            "PmtMtd": "TRF",
            "ReqdExctnDt": "{{ run.event_time | date_only }}",
            "Dbtr": {"Nm": "Acme"},
            "DbtrAcct": {"Id": {"IBAN": IBAN}},
            "DbtrAgt": {"FinInstnId": {"BIC": "BYLADEM1001"}},
        },
    }
}


def sepa(host, payments, **fields):
    steps = [
        {"id": "sums", "type": "summarize", "from": "given", "totals": {"total": "sum(amount)"}},
        {"id": "transfers", "type": "map", "from": "given", "fields": TRANSFER},
        WRITE | LAYOUT | {"from": "transfers", "envelope": ENVELOPE} | fields,
    ]
    return run(steps, host, given=payments)


def written(host, root, given, /, **fields):
    ran = run([WRITE | fields], host, given=given)
    assert not ran.failure, ran.failure
    return "".join(line.strip() for line in (root / "out.xml").read_text().splitlines()[1:])


def test_a_sepa_transfer_is_valid_and_is_read_back(host, root):
    assert not sepa(host, PAYMENTS).failure
    document = xmlschema.XMLSchema(PAIN).to_dict(root / "out.xml")["CstmrCdtTrfInitn"]
    assert (document["GrpHdr"]["NbOfTxs"], document["GrpHdr"]["CtrlSum"]) == ("2", Decimal("14.50"))
    first, second = run([READ | LAYOUT], host).records("r")
    assert (first["Amt"], first["Cdtr"]) == ({"InstdAmt": {"@Ccy": "EUR", "#text": "10.50"}}, {"Nm": "Müller & Co"})
    assert "RmtInf" not in second
    assert run([READ | {"records": "InstdAmt"}], host).records("r")[1] == {"Ccy": "EUR", "value": "4"}


@pytest.mark.parametrize(
    ("payments", "fields", "cause"),
    [
        ([PAYMENTS[0], PAYMENTS[1] | {"iban": "secret"}], {}, "Record 2: The element “IBAN” breaks the schema."),
        ([PAYMENTS[0] | {"id": None}], {}, "Expected is ( PmtId )"),
        ([], {}, "The element “PmtInf” breaks the schema. Missing child"),
        (PAYMENTS, {"namespace": ""}, "no such top element in this namespace"),
    ],
)
def test_a_document_that_breaks_the_schema_is_never_begun(host, root, payments, fields, cause):
    failure = sepa(host, payments, **fields).failure
    assert cause in failure.message
    assert "secret" not in failure.message
    assert (files_in(root), host.control.writes) == ({}, 0)


def test_a_file_that_breaks_the_schema_is_not_read(host, root):
    sepa(host, PAYMENTS)
    drop(root, {"out.xml": (root / "out.xml").read_text().replace(' Ccy="EUR">4', ' Ccy="euro">4')})
    failure = run([READ | LAYOUT], host).failure
    assert failure.message == "“out.xml”, line 4: The attribute “Ccy” of the element “InstdAmt” breaks the schema."
    assert "'euro'" in failure.detail


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ('<xs:include schemaLocation="{other}"/>', "is not fetched"),
        ('<xs:import namespace="urn:b" schemaLocation="{other}"/>', "is not fetched"),
        ('<xs:element name="a" type="nothing"/>', "not the text of a valid XSD"),
        ("<", "not the text of a valid XSD"),
    ],
)
def test_a_schema_must_stand_alone(host, tmp_path, inside, cause):
    schema = '<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">{}</xs:schema>'
    (other := tmp_path / "other.xsd").write_text(schema.format(""))
    with pytest.raises(Invalid, match=cause):
        run([WRITE | {"schema": schema.format(inside.format(other=other))}], host, given=[])
    with pytest.raises(Invalid, match="DOCTYPE"):
        run([WRITE | {"schema": f'<!DOCTYPE s [<!ENTITY e SYSTEM "{other}">]>{schema.format("")}'}], host, given=[])


def test_objects_nest_and_lists_repeat(host, root):
    order = {"@id": 'a"<\n', "@none": None, "line": [{"@n": 1, "#text": "x&"}, "y"], "note": None}
    assert written(host, root, [order], root="Orders", record="Order", namespace="urn:a") == (
        '<Orders xmlns="urn:a"><Order id="a&quot;&lt;&#10;"><line n="1">x&amp;</line><line>y</line><note/></Order>'
        "</Orders>"
    )


def test_the_envelope_declares_prefixes_and_may_go_on_after_the_records(host, root):
    envelope = {"@xmlns:x": "urn:x", "Head": "h", "Row": "", "Count": "{{ given.count }}"}
    text = written(host, root, [{"x:a": 1, "y:b": 2}], root="n:Top", namespace="urn:n", record="Row", envelope=envelope)
    assert text == (
        '<n:Top xmlns:n="urn:n" xmlns:x="urn:x"><Head>h</Head><Row><x:a>1</x:a><y_x003A_b>2</y_x003A_b></Row>'
        "<Count>1</Count></n:Top>"
    )


def test_a_control_character_makes_a_bad_record(host, root):
    text = written(host, root, [{"a": "\x07"}, {"a": 1}], on_error="set_aside")
    assert text == "<records><record><a>1</a></record></records>"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"record": "new/o"}, [{"@id": "1"}]),
        ({"record": "o"}, [{"@id": "1"}, {"@id": "2"}]),
        ({"root": "top/old"}, [{"id": "2"}]),
        ({"record": "lost/o"}, "No record stands where"),
        ({"record": "o", "root": "other"}, "The top element is not “other”."),
        ({"record": "o", "namespace": "urn:b"}, "not in the namespace urn:b"),
    ],
)
def test_records_are_read_where_they_are_said_to_be(host, root, fields, expected):
    drop(root, {"in.xml": '<top xmlns="urn:a"><new><o id="1"/></new><old><o id="2"/></old></top>'})
    ran = run([READ | fields], host)
    assert expected in ran.failure.message if isinstance(expected, str) else ran.records("r") == expected
