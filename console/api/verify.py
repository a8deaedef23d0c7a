from typing import Any

from msgspec.structs import asdict
from ninja import Router
from pydantic import BaseModel

from console.accounts.roles import Ability
from console.api.base import Needs
from console.pages.shared.responses import Request
from runs.seals import chain_walk
from runs.seals.result import Verification

router = Router(tags=["Audit"], auth=Needs(Ability.AUDIT))


class FaultOut(BaseModel):
    entry: int | None
    run: int | None
    integration: str | None
    user: str | None
    detail: str


class VerificationOut(BaseModel):
    intact: bool
    detail: str
    entries: int
    head: str
    runs: int
    unsealed_runs: int
    faults: list[FaultOut]
    notes: list[str]


@router.get("/audit/verify", response=VerificationOut)
def verify_audit_trail(request: Request, head: str = "") -> dict[str, Any]:
    """Checks every entry and every sealed row, and that users, grants, schedules and the like are as the trail says.

    With `head`, it also checks that the chain still holds that earlier hash.
    """
    verification = chain_walk.verify(Verification.expecting(head))
    return asdict(verification) | {
        "intact": verification.is_intact,
        "detail": verification.summary,
        "entries": verification.number,
        "head": verification.hash,
        "faults": [asdict(fault) for fault in verification.faults],
    }
