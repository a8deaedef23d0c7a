"""Works out each formula of cases.tsv in LibreOffice Calc, and writes its results there.

python -m tests.formulas.libreoffice && git diff tests/formulas/cases.tsv
"""

import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from console.flows.expressions.formulas.tokens import tokens_of

CASES = Path(__file__).with_name("cases.tsv")

# Each field as a CSV file has it, and the type that a spreadsheet gives its cell on opening that file.
ROW = {
    "Qty": ("3", "float"),
    "Unit price": ("10.50", "float"),
    "Paid": ("10.5", "float"),
    "Loss": ("-2.675", "float"),
    "Zero": ("0", "float"),
    "First": ("Ann", "string"),
    "Last": ("o'Neil-Müller", "string"),
    "Country": ("de", "string"),
    "Blank": ("", ""),
    "Date": ("2027-01-31", "date"),
    "Born": ("1992-02-29", "date"),
    "In": ("2027-01-29T08:15:00", "date"),
    "Out": ("2027-01-29T16:30:00", "date"),
}
SPACES = {
    "office": "urn:oasis:names:tc:opendocument:xmlns:office:1.0",
    "table": "urn:oasis:names:tc:opendocument:xmlns:table:1.0",
    "text": "urn:oasis:names:tc:opendocument:xmlns:text:1.0",
    "calcext": "urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0",
    "of": "urn:oasis:names:tc:opendocument:xmlns:of:1.2",
}
FROM_EXCEL = {name: f"COM.MICROSOFT.{name}" for name in ("IFS", "SWITCH", "CONCAT", "TEXTJOIN", "CEILING", "FLOOR")}


def cases():
    """Each formula, with its result: a number, a date, TRUE or FALSE, text in quotation marks, or `error`."""
    return [tuple(line.partition("\t")[::2]) for line in CASES.read_text("utf-8").splitlines()]


def _translated(formula):
    cells = {name.lower(): f"[.{chr(ord('A') + at)}1]" for at, name in enumerate(ROW)}
    spell = {
        "field": lambda token: cells[token.content.lower()],
        "name": lambda token: FROM_EXCEL.get(token.text.upper(), token.text),
        "number": lambda token: token.text.replace(",", "."),
        "sign": lambda token: token.text.replace(",", ";"),
        "text": lambda token: token.text,
    }
    return "of:" + "".join(spell[token.kind](token) for token in tokens_of(formula))


def _cell(text, type):
    value = {"float": f'office:value="{text}"', "date": f'office:date-value="{text}"'}.get(type, "")
    start = f'<table:table-cell office:value-type="{type}" {value}>'
    return f"{start}<text:p>{escape(text)}</text:p></table:table-cell>" if type else "<table:table-cell/>"


def _workbook(formulas):
    rows = ["".join(_cell(*each) for each in ROW.values())]
    rows += [f"<table:table-cell table:formula={quoteattr(_translated(formula))}/>" for formula in formulas]
    return (
        '<?xml version="1.0" encoding="UTF-8"?><office:document office:version="1.3" '
        + " ".join(f'xmlns:{name}="{space}"' for name, space in SPACES.items())
        + ' office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><office:body><office:spreadsheet>'
        '<table:calculation-settings table:case-sensitive="false" table:use-wildcards="true"'
        ' table:use-regular-expressions="false"/><table:table>'
        + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        + "</table:table></office:spreadsheet></office:body></office:document>"
    )


def _result(cell):
    values = {name.partition("}")[2]: value for name, value in cell.attrib.items()}
    match cell.get(f"{{{SPACES['calcext']}}}value-type"):
        case "error":
            return "error"
        case "boolean":
            return values["boolean-value"].upper()
        case "date":
            return values["date-value"]
        case "float" | "percentage":
            return values["value"]
    return f'"{values.get("string-value", "")}"'


def main():
    formulas = [formula for formula, _ in cases()]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cases.fods").write_text(_workbook(formulas), "utf-8")
        command = ["soffice", f"-env:UserInstallation=file://{folder}/profile", "--convert-to", "fods"]
        subprocess.run([*command, "--outdir", "out", "cases.fods"], cwd=folder, check=True, capture_output=True)
        rows = ElementTree.parse(Path(folder, "out", "cases.fods")).findall(".//table:table-row", SPACES)[1:]
    lines = [f"{formula}\t{_result(row[0])}\n" for formula, row in zip(formulas, rows, strict=False)]
    CASES.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
