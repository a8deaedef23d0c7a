from typing import Any

from ninja import Body, Router, Schema

from console.accounts.roles import Ability
from console.api.base import Listing, Needs
from console.common.validation import parse
from console.pages.shared.responses import Request
from runs.operations.integrations import gallery
from schedules import documents, revisions
from schedules.gallery import templates
from schedules.gallery.base import GalleryTemplate

router = Router(tags=["Templates"], auth=Needs(Ability.BUILD))


class TemplateOut(Schema):
    code: str
    name: str
    description: str
    schedule: str | None
    blanks: dict[str, Any]  # a JSON Schema

    @staticmethod
    def of(template: type[GalleryTemplate]) -> "TemplateOut":
        return TemplateOut(
            code=template.slug,
            name=template.title,
            description=template.summary,
            schedule=template.when or None,
            blanks=template.model_json_schema(),
        )


class FilePreviewOut(Schema):
    name: str | None
    lines: list[str]


class UsedOut(Schema):
    integration: dict[str, Any]
    schedule: dict[str, Any] | None


@router.get("/templates", response=Listing[TemplateOut])
def list_templates(request: Request) -> dict[str, Any]:
    return {"items": [TemplateOut.of(template) for template in templates.TEMPLATES], "next": None}


@router.get("/templates/{code}", response=TemplateOut)
def get_template(request: Request, code: str) -> TemplateOut:
    return TemplateOut.of(templates.named(code))


@router.post("/templates/{code}/file", response=FilePreviewOut)
def preview_file(request: Request, code: str, body: Body[dict[str, Any]] = {}) -> FilePreviewOut:  # noqa: B006
    """Takes the template's blanks, and gives the name and the first and last lines of the file that it would write."""
    file = gallery.preview_file(parse(templates.named(code), body), by=request.user)
    return FilePreviewOut(name=file.name or None, lines=file.lines)


@router.post("/templates/{code}/use", response={201: UsedOut})
def use_template(request: Request, code: str, body: Body[dict[str, Any]] = {}) -> UsedOut:  # noqa: B006
    """Takes the template's blanks, and adds a draft integration and any schedule. Nothing is activated or started."""
    deployment = gallery.use(parse(templates.named(code), body), by=request.user)
    schedule = revisions.schedule_of(deployment)
    document = documents.document_of(schedule) if schedule else None
    return UsedOut(integration=deployment.integration.draft, schedule=document)
