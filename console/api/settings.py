from datetime import datetime

from django.http import HttpResponse
from ninja import Router, Schema

from console.accounts.roles import Ability
from console.api import etags
from console.api.base import Needs
from console.api.etags import IfMatch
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
    etags.tag(response, configuring.snapshot(installation))
    return installation


@router.patch("/settings", auth=Needs(Ability.ADMINISTER), response=SettingsOut)
def change_settings(
    request: Request, response: HttpResponse, change: SettingsChange, if_match: IfMatch
) -> Installation:
    installation = configuring.change(change, by=request.user, seen=etags.seen(if_match))
    etags.tag(response, configuring.snapshot(installation))
    return installation
