from datetime import datetime

from django.http import HttpResponse
from ninja import Router, Schema

from console.accounts.roles import Ability
from console.api.base import Needs
from console.api.etags import IfMatch, tagged
from console.installation import configuring
from console.installation.configuring import SettingsChange
from console.installation.models import Installation
from console.pages.shared.responses import Request

router = Router(tags=["Settings"])


class SettingsOut(Schema):
    payload_days: int
    run_days: int
    pruned_before: datetime | None


@router.get("/settings", auth=Needs(Ability.ADMINISTER), response=SettingsOut)
def get_settings(request: Request, response: HttpResponse) -> Installation:
    installation = Installation.current()
    return tagged(response, configuring.snapshot(installation), installation)


@router.patch("/settings", auth=Needs(Ability.ADMINISTER), response=SettingsOut)
def change_settings(request: Request, response: HttpResponse, change: SettingsChange, seen: IfMatch) -> Installation:
    installation = configuring.change(change, by=request.user, seen=seen)
    return tagged(response, configuring.snapshot(installation), installation)
