import re
from typing import Annotated

from pydantic import AfterValidator

from console.common.errors import Invalid
from console.common.validation import Code, Name
from console.connections.catalog import TableDescription
from console.flows.fields import FieldName, Kind, setting
from console.flows.web.vendors import FUSION
from console.integrations.changed_rows import select
from schedules.gallery import base
from schedules.gallery.base import Data, Key, OptionalText, TableTemplate, TemplateInputs, Text, literal

PATH = f"{FUSION}/erpintegrations"
LOADER = "oracle/apps/ess/financials/commonModules/shared/common/interfaceLoader", "InterfaceLoaderController"
FAILURES = ["ERROR", "WARNING", "CANCELLED", "CANCELED", "EXPIRED", "VALIDATION_FAILED", "ERROR_MANUAL_RECOVERY"]
FAILURE_IN_DETAILS = f'"STATUS" *: *"({"|".join(FAILURES)})"'
ENDED = ", ".join(map(base.constant, ["SUCCEEDED", *FAILURES]))
LOAD_FAILED = "Fusion could not load the file. See its job under Scheduled Processes. The next run sends it again."
IMPORT_FAILED = (
    "Fusion's import failed, or refused some rows. See its job under Scheduled Processes, and correct the rows there. "
    "The next run submits it again."
)
TIME_FORMATS = {"date": 'format("YYYY/MM/DD")', "datetime": 'format("YYYY/MM/DD HH:mm:ss")'}


def _job(text: str) -> str:
    if not (found := re.fullmatch(r"(\S+?)\s*[,;/]\s*(\w+)", text)):
        raise ValueError("Give the job's package, a comma, and its name.")
    return f"{found[1]},{found[2]}"


def _account(text: str) -> str:
    """Oracle's guides write fin/payables/import, and its service wants fin$/payables$/import$."""
    return "/".join(f"{part.removesuffix('$')}$" for part in text.strip("/").split("/"))


class FusionImport(TableTemplate):
    """It avoids importBulkData, whose reply names only the load's job, so that a failed import would go unseen."""

    slug = "fusion-fbdi"
    title = "Oracle Fusion FBDI import"
    summary = "Zips a table's new rows for Fusion, runs the load and the import, and fails if either job does."
    icon = "upload"
    topic = base.Topic.FINANCE
    promise = "The next run submits a job that failed again, and waits for one that had not ended. No file loads twice."

    key: Key = []
    file_name: Text = setting(
        Kind.TEXT,
        "Its file in the zip",
        "As Oracle's template names it. The table's columns must be the file's, in order.",
        examples=["ApInvoicesInterface.csv"],
    )
    lines_table: Name | None = setting(Kind.TABLE, "Table of lines", default=None, labels={"": "There is none"})
    link: FieldName | None = setting(Kind.FIELD, "Column that holds the first table's key", default=None)
    lines_file_name: OptionalText = setting(
        Kind.TEXT, "File of lines in the zip", default="", examples=["ApInvoiceLinesInterface.csv"]
    )
    fusion: Code = setting(Kind.CONNECTION, "Oracle Fusion", "An HTTP connection to your pod.", types=["http"])
    account: Annotated[Text, AfterValidator(_account)] = setting(
        Kind.TEXT, "UCM account", "Oracle's FBDI guide gives it for each import.", examples=["fin/payables/import"]
    )
    process: int = setting(
        Kind.NUMBER, "Number of the import process", "Its interface options id, such as 1 for invoices.", ge=1
    )
    job: Annotated[Text, AfterValidator(_job)] = setting(
        Kind.TEXT,
        "Import job",
        "Its package and name.",
        examples=["oracle/apps/ess/financials/payables/invoices/transactions,APXIIMPT"],
    )
    parameters: OptionalText = setting(
        Kind.TEXT, "The job's parameters", "In order, with commas between, and #NULL for an empty one.", default=""
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        key = base.key_of(inputs.table, self.key)
        lines = inputs.tables.get("lines_table")
        upload = {
            "OperationName": "uploadFileToUCM",
            "DocumentContent": "{{ archive.file | base64 }}",
            "DocumentAccount": literal(self.account),
            "ContentType": "zip",
            "FileName": "{{ archive.path }}",
        }
        load = self._job_steps("load", *LOADER, f"{self.process},{{{{ row.DocumentId }}}},N,N", "upload", LOAD_FAILED)
        package, _, name = literal(self.job).rpartition(",")
        imported = self._job_steps("importing", package, name, literal(self.parameters), "importing", IMPORT_FAILED)
        return {
            "steps": [
                {"id": "found", "type": "sql_query", "connection": self.database, "sql": _all_of(inputs.table)},
                *(self._with_lines(lines, key) if lines else []),
                {"id": "new", "type": "only_changed", "from": "joined" if lines else "found", "key": key},
                base.stop_if("nothing_new", "new.count == 0", text="There are no new rows."),
                *_file_steps("rows", "new", inputs.table, self.file_name),
                *(self._lines_file(lines) if lines else []),
                {
                    "id": "archive",
                    "type": "pack",
                    "files": ["rows_file", *(["lines_file"] if lines else [])],
                    "path": "import-{{ run.id }}.zip",
                },
                self._post("upload", upload, "DocumentId") | {"timeout": 600},
                # After a failed run there may be two: that run's upload, and one of the rows that have come since.
                {"id": "document", "type": "for_each", "from": "upload", "steps": [*load, *imported]},
            ]
        }

    def _with_lines(self, lines: TableDescription, key: list[str]) -> list[Data]:
        """A row is remembered with its lines, so that they only ever go together."""
        if not self.link or len(key) > 1:
            raise Invalid.at("link", "Choose the column that holds the first table's key, which must be one column.")
        if not self.lines_file_name:
            raise Invalid.at("lines_file_name", "Name the file for the lines.")
        joining = {"in": "found_lines", "match": {key[0]: self.link}, "if_several": "all", "into": "its lines"}
        return [
            {"id": "found_lines", "type": "sql_query", "connection": self.database, "sql": _all_of(lines)},
            {"id": "joined", "type": "lookup", "from": "found", **joining, "on_error": "set_aside"},
        ]

    def _lines_file(self, lines: TableDescription) -> list[Data]:
        return [
            {"id": "lists", "type": "map", "from": "new", "fields": {"lines": base.field_of_row("its lines")}},
            {"id": "new_lines", "type": "expand", "from": "lists", "field": "lines"},
            *_file_steps("lines", "new_lines", lines, self.lines_file_name),
        ]

    def _post(self, id: str, body: Data, answer: str) -> Data:
        """Fusion refuses some requests with a 201, and an id that is empty or -1."""
        call = {"connection": self.fusion, "method": "POST", "path": PATH, "body": body}
        return {"id": id, "type": "http", **call, "succeeded_if": f"{{{{ row.{answer} | default(0) | int > 0 }}}}"}

    def _job_steps(self, id: str, package: str, name: str, parameters: str, again: str, failed: str) -> list[Data]:
        def ask(about: str, finder: str) -> Data:
            query = {"finder": f"{finder};requestId={{{{ {id}.first.ReqstId }}}}", "onlyData": "true"}
            call = {"connection": self.fusion, "path": PATH, "query": query, "records": "items"}
            return {"id": f"{id}_{about}", "type": "http", **call}

        body = {"JobPackageName": package, "JobDefName": name, "ESSParameters": parameters or "#NULL"}
        status = f"{id}_status.first.RequestStatus"
        waiting = {"until": f"{{{{ {status} in [{ENDED}] }}}}", "steps": [ask("status", "ESSJobStatusRF")]}
        # A job can succeed though one that it started did not.
        within = f"{id}_details.first.RequestStatus is matching('{FAILURE_IN_DETAILS}')"
        has_failed = f'{status} != "SUCCEEDED" or {within}'
        return [
            self._post(id, {"OperationName": "submitESSJobRequest", **body}, "ReqstId"),
            {"id": f"{id}_job", "type": "message", "text": f"Fusion's job is {{{{ {id}.first.ReqstId }}}}."},
            {"id": f"{id}_wait", "type": "repeat", **waiting},
            ask("details", "ESSExecutionDetailsRF"),
            base.stop_if(f"{id}_failed", has_failed, outcome="failed", text=failed, send_again=again),
        ]


def _all_of(table: TableDescription) -> str:
    """In an order that is the same for every run, or a row's lines would seem to have changed."""
    return select(table, table.names, None) + ("" if table.primary_key else f"\norder by {table.listed(table.names)}")


def _file_steps(id: str, source: str, table: TableDescription, name: str) -> list[Data]:
    fields = {
        column.name: base.field_of_row(column.name, *(["date", format] if format else []))
        for column in table.columns
        for format in [TIME_FORMATS.get(column.kind)]
    }
    file = {"path": literal(name), "format": "csv", "header": False, "raw": True, "line_ending": "lf"}
    return [
        {"id": id, "type": "map", "from": source, "fields": fields},
        {"id": f"{id}_file", "type": "write_file", "from": id, **file},
    ]
