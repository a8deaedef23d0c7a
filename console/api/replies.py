"""The replies that the OpenAPI document can't take from an operation's declaration: refusals, proposals and files."""

from typing import Any

from ninja import Schema
from ninja.openapi.schema import REF_TEMPLATE
from pydantic import Field
from pydantic.json_schema import models_json_schema

from runs.approvals.models import ChangeState


class ProblemOut(Schema):
    field: str = Field(description="A dotted path, such as `rules.0.expression`.")
    message: str


class RefusalOut(Schema):
    detail: str
    errors: list[ProblemOut]


class ChangeMadeOut(Schema):
    id: int
    state: ChangeState


class ProposedOut(Schema):
    change: ChangeMadeOut
    notes: list[str] = []


def describe(document: dict[str, Any]) -> None:
    _, found = models_json_schema(
        [(RefusalOut, "serialization"), (ProposedOut, "serialization")], ref_template=REF_TEMPLATE
    )
    document["components"]["schemas"] |= found["$defs"]
    for operations in document["paths"].values():
        for method, operation in operations.items():
            replies = operation["responses"]
            if 200 in replies:
                replies[200].setdefault("content", {"*/*": {}})  # a file, in the format that was asked for
            if 412 in replies:
                replies[412] |= _holding(RefusalOut)
            if method != "get":
                replies[202] = {"description": "If it needs approval: it is proposed, not done"} | _holding(ProposedOut)
            replies["4XX"] = {"description": "It is refused, and `detail` says why"} | _holding(RefusalOut)
            replies[503] = {"description": "The database does not answer"} | _holding(RefusalOut)


def _holding(schema: type[Schema]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": {"$ref": REF_TEMPLATE.format(model=schema.__name__)}}}}
