from typing import Any

from ninja import Router, Schema

from console.accounts.roles import Ability
from console.api import multipart
from console.api.base import Needs
from console.common.errors import Invalid
from console.pages.shared.responses import Request
from runs.operations.integrations import from_file
from schedules.gallery.from_file.proposal import Choices, Proposal

router = Router(tags=["Templates"], auth=Needs(Ability.BUILD))


class ColumnOut(Schema):
    name: str
    examples: list[str]
    type: str | None  # none where there are two readings
    types: dict[str, str]  # all that it could be, each with its label
    into: str


class ProposalOut(Schema):
    id: int
    name: str
    sheets: list[str]
    header_row: int | None
    columns: list[ColumnOut]
    connection: str | None
    table: str | None
    new_table: str | None
    key: list[str]
    folder: str | None
    pattern: str
    problems: list[dict[str, str]]  # what must be chosen before it can be created

    @staticmethod
    def of(proposal: Proposal) -> "ProposalOut":
        columns = [
            ColumnOut(
                name=name,
                examples=column.examples,
                type=fit.reading.key if (fit := proposal.fit_of(column)) else None,
                types={each.reading.key: each.reading.label for each in column.typing.fits},
                into=proposal.into[name],
            )
            for name, column in proposal.columns.items()
        ]
        return ProposalOut(
            id=proposal.upload.pk,
            name=proposal.name,
            sheets=proposal.profile.sheets,
            header_row=proposal.profile.header_line,
            columns=columns,
            connection=proposal.target.code if proposal.target else None,
            table=proposal.table or None,
            new_table=proposal.new_table if proposal.is_to_database and not proposal.table else None,
            key=proposal.key,
            folder=proposal.folder.code if proposal.folder else None,
            pattern=proposal.pattern,
            problems=[problem._asdict() for problem in proposal.problems()],
        )


class MadeOut(Schema):
    integration: dict[str, Any]
    run: int | None
    not_loaded: str | None


AS_FORM = multipart.described({"file": {"type": "string", "format": "binary"}})


@router.post("/from-file", response={201: ProposalOut}, openapi_extra=AS_FORM)
def start_from_file(request: Request) -> ProposalOut:
    """Takes a workbook or CSV file, and proposes an integration that loads such files. The file is kept for a day."""
    if not (file := multipart.files_in(request).get("file")):
        raise Invalid.at("file", "Send the file as a multipart form, under this name.")
    return ProposalOut.of(Proposal(from_file.receive(file, by=request.user), Choices(), request.user))


@router.post("/from-file/{int:upload_id}/propose", response=ProposalOut)
def propose_for_file(request: Request, upload_id: int, body: Choices = Choices()) -> ProposalOut:
    """What is proposed once these choices are made. It changes nothing."""
    return ProposalOut.of(Proposal(from_file.waiting(upload_id, by=request.user), body, request.user))


@router.post("/from-file/{int:upload_id}/create", response={201: MadeOut})
def create_from_file(request: Request, upload_id: int, body: Choices = Choices()) -> MadeOut:
    """Creates any new table, and adds and activates the integration. What is not chosen is as proposed."""
    proposal = Proposal(from_file.waiting(upload_id, by=request.user), body, request.user)
    deployment, run, not_loaded = from_file.create(proposal, by=request.user)
    return MadeOut(integration=deployment.integration.draft, run=run.pk if run else None, not_loaded=not_loaded or None)
