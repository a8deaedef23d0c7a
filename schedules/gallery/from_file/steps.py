"""The integration that a proposal comes to: read, convert, write."""

from console.flows.sql.database import Column
from console.flows.storage.paths import as_name
from schedules.gallery.base import Data, literal
from schedules.gallery.from_file.profile import FileColumn
from schedules.gallery.from_file.proposal import Proposal
from schedules.gallery.from_file.readings import Fit
from schedules.gallery.templates.changed_rows import SUFFIX
from schedules.gallery.templates.csv_to_database import failing_if_all_refused, watching

PARAMETER = "file"
ALL_REFUSED = "Every row was set aside, so the file is not counted as loaded. The failed records say why."
BESIDE_THE_SOURCE = "converted"  # a subfolder, or the next run would read what this one wrote


def document(proposal: Proposal) -> Data:
    """Of a proposal that has no problems."""
    source: Data = {"content": f"{{{{ params.{PARAMETER} }}}}"}
    parameters = [{"name": PARAMETER, "type": "file", "description": f"One like “{proposal.upload.name}”."}]
    if proposal.folder:
        source, parameters = watching(proposal.folder.code, proposal.pattern), []
    fields = {proposal.into[each.name]: _fit(proposal, each).reading.template(each.name) for each in proposal.taken}
    steps = [
        {"id": "files", "name": "Read the file", "type": "read_files", **source, **proposal.profile.options},
        {
            "id": "columns",
            "name": "Convert the columns",
            "type": "map",
            "from": "files",
            "fields": fields,
            "on_error": "set_aside",
        },
    ]
    if proposal.target:
        steps.append({"id": "loaded", "name": "Write the rows", "from": "columns", **_writing(proposal)})
        steps.append(failing_if_all_refused(ALL_REFUSED))
    about = {"name": proposal.name, "description": f"Made from the file “{proposal.upload.name}”."}
    return about | {"parameters": parameters, "steps": steps}


def new_columns(proposal: Proposal) -> list[Column]:
    fits = {each.name: _fit(proposal, each) for each in proposal.taken}
    return [
        Column(proposal.into[name], fit.reading.kind, primary_key=name in proposal.key, scale=fit.scale)
        for name, fit in fits.items()
    ]


def _writing(proposal: Proposal) -> Data:
    assert proposal.target
    if proposal.is_to_database:
        key = [proposal.into[name] for name in proposal.key]
        table = {"table": proposal.table or proposal.new_table, "key": key, "on_error": "set_aside"}
        return {"type": "sql_write", "connection": proposal.target.code, **table}
    folder = f"{BESIDE_THE_SOURCE}/" if proposal.folder == proposal.target else ""
    path = f"{folder}{literal(as_name(proposal.subject))}-{SUFFIX}.{proposal.choices.format}"
    return {"type": "write_file", "connection": proposal.target.code, "path": path, "if_empty": "skip"}


def _fit(proposal: Proposal, column: FileColumn) -> Fit:
    fit = proposal.fit_of(column)
    assert fit
    return fit
