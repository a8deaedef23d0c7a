from typing import Annotated
from xml.sax.saxutils import escape

from pydantic import AfterValidator

from console.common.validation import Code
from console.flows.fields import FieldName, Kind, setting
from schedules.gallery import base
from schedules.gallery.base import Data, GalleryTemplate, Key, TableTemplate, TemplateInputs, Text

# A chunk size of -1 asks for the whole report. With any other, the reply holds only its start.
REQUEST = """\
<soap:Envelope xmlns:soap="http://www.w3.org/2003/05/soap-envelope">
  <soap:Body>
    <runReport xmlns="http://xmlns.oracle.com/oxp/service/PublicReportService">
      <reportRequest>
        <attributeFormat>csv</attributeFormat>
        <byPassCache>true</byPassCache>
        <parameterNameValues>{parameters}</parameterNameValues>
        <reportAbsolutePath>{path}</reportAbsolutePath>
        <sizeOfDataChunkDownload>-1</sizeOfDataChunkDownload>
      </reportRequest>
      <appParams/>
    </runReport>
  </soap:Body>
</soap:Envelope>"""
PARAMETER = "<item><name>{}</name><values><item>{}</item></values></item>"
IS_NOT_CSV = 'report.first.reportContentType is not matching("^text/(csv|plain)")'
NO_REPORT = "No report came back. Try never asks for one, so use Submit Now to see it load."
NOT_CSV = "The report did not come as CSV. In BI Publisher, add Data (CSV) to its layout's output formats."


def _path(text: str) -> str:
    """The catalog's page shows Shared Folders in front, which the service doesn't take."""
    return "/" + text.lstrip("/").removeprefix("Shared Folders/").removesuffix(".xdo") + ".xdo"


def _parameter(text: str) -> str:
    if not all(text.partition("=")[:2]):
        raise ValueError("Write each line as NAME=value.")
    return text


class _SourceBlanks(GalleryTemplate):
    """A class of its own, so that these blanks come before the database's."""

    fusion: Code = setting(Kind.CONNECTION, "Oracle Fusion", "An HTTP connection to your pod.", types=["http"])
    report: Annotated[Text, AfterValidator(_path)] = setting(
        Kind.TEXT, "Report", "Its path in the catalog.", examples=["/Custom/Financials/Suppliers.xdo"]
    )
    parameters: list[Annotated[Text, AfterValidator(_parameter)]] = setting(
        Kind.NAMES, "Parameters", "One to a line, as NAME=value.", default=[], max_length=50
    )


class PublisherReport(TableTemplate, _SourceBlanks):
    slug = "bi-publisher-report"
    title = "BI Publisher report to a database"
    summary = "Runs a report in Oracle Fusion, and adds or updates a row of a table for each of its rows."
    icon = "scroll-text"
    topic = base.Topic.FINANCE
    promise = "It writes nothing, and the next run reads the whole report again. No row is ever added twice."

    key: Key = []
    fields: dict[FieldName, FieldName] | None = setting(
        Kind.MAPPING, "Fields", "The report's column for each one. Empty a box to leave its column alone.", default=None
    )

    def flow(self, inputs: TemplateInputs) -> Data:
        key = base.key_of(inputs.table, self.key)
        fields = base.fields_for(inputs.table, self.fields, key)
        pairs = (map(str.strip, escape(line).split("=", 1)) for line in self.parameters)
        request = REQUEST.format(
            path=escape(self.report), parameters="".join(PARAMETER.format(*each) for each in pairs)
        )
        call = {
            "connection": self.fusion,
            "method": "POST",
            "path": "/xmlpserver/services/ExternalReportWSSService",
            "headers": {"Content-Type": "application/soap+xml; charset=UTF-8"},
            "body": base.literal(request),
            "records": "runReportReturn",
            "timeout": 600,
            "safe_to_repeat": True,
        }
        content = '{{ report.first.reportBytes | default("") | from_base64 }}'
        mapped = {column: base.field_of_row(field) for column, field in fields.items()}
        target = {"connection": self.database, "table": self.table, "key": key}
        return {
            "steps": [
                {"id": "report", "type": "http", **call},
                base.stop_if("no_report", "report.count == 0", outcome="failed", text=NO_REPORT),
                base.stop_if("not_csv", IS_NOT_CSV, outcome="failed", text=NOT_CSV),
                {"id": "received", "type": "read_files", "content": content, "format": "csv"},
                {"id": "mapped", "type": "map", "from": "received", "fields": mapped},
                {"id": "written", "type": "sql_write", "from": "mapped", **target},
            ]
        }
