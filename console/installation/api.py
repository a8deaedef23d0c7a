from datetime import datetime

from ninja import Router, Schema

from console.accounts.roles import Ability
from console.api import Needs
from console.installation import configuring
from console.installation.configuring import SettingsChange
from console.installation.models import Installation
from console.pages import Request

router = Router(tags=["Settings"])


class SettingsOut(Schema):
    payload_days: int
    run_days: int
    pruned_before: datetime | None


@router.get("/settings", auth=Needs(Ability.ADMINISTER), response=SettingsOut)
def get_settings(request: Request) -> Installation:
    return Installation.current()


@router.patch("/settings", auth=Needs(Ability.ADMINISTER), response=SettingsOut)
def change_settings(request: Request, change: SettingsChange) -> Installation:
    return configuring.change(change, by=request.user)
