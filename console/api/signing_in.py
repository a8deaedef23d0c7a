"""Second factors and sign-ins."""

from datetime import datetime
from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema

from console.accounts import factor_policy, sign_ins, users
from console.accounts.factor_policy import Policy
from console.accounts.models import SignIn
from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.common.validation import Document
from console.db.paging import Page
from console.factors import codes, enrolment
from console.pages.shared.passwords import require_password
from console.pages.shared.responses import Request

router = Router(tags=["People"], auth=Needs(Ability.OWN_ACCOUNT))
administrator = Needs(Ability.ADMINISTER)

Code = Annotated[str, Field(max_length=100)]


class FactorOut(Schema):
    enabled: bool
    required: bool
    recovery_codes_left: int


class SecretOut(Schema):
    secret: str
    uri: str = Field(description="What the QR code holds.")


class NewFactor(Document):
    secret: str = Field(pattern="^[A-Z2-7]{32}$")
    code: Code = Field(description="From the app that has this secret.")
    password: users.Password
    current_code: Code = Field("", description="From the second factor that this one replaces, if there is one.")


class Proof(Document):
    code: Code = Field(description="From the app, or a recovery code.")


class RecoveryCodesOut(Schema):
    recovery_codes: list[str]


class SignInOut(Schema):
    id: int
    method: SignIn.Method
    with_factor: bool
    browser: str
    address: str
    created_at: datetime


@router.get("/preferences/second-factor", response=FactorOut)
def get_second_factor(request: Request) -> FactorOut:
    user = request.user
    left = user.factor.recovery_codes_left if user.has_factor else 0
    return FactorOut(enabled=user.has_factor, required=factor_policy.applies_to(user), recovery_codes_left=left)


@router.post("/preferences/second-factor/secret", response=SecretOut)
def make_secret(request: Request) -> SecretOut:
    """A secret to give to an authenticator app. Nothing is stored until it comes back with a code."""
    secret = codes.new_secret()
    return SecretOut(secret=secret, uri=codes.uri(secret, request.user.username))


@router.post("/preferences/second-factor", response={201: RecoveryCodesOut})
def set_up_second_factor(request: Request, body: NewFactor) -> dict[str, Any]:
    """It takes the password, so that a token alone can't shut its user out."""
    enrolment.require_possible(request.user)
    require_password(request, body.password)
    return {"recovery_codes": enrolment.set_up(request.user, body.secret, body.code, current_code=body.current_code)}


@router.post("/preferences/second-factor/recovery-codes", response={201: RecoveryCodesOut})
def renew_recovery_codes(request: Request, body: Proof) -> dict[str, Any]:
    """The earlier ones stop working."""
    return {"recovery_codes": enrolment.renew_recovery_codes(request.user, body.code)}


@router.post("/preferences/second-factor/turn-off", response={204: None})
def turn_off_second_factor(request: Request, body: Proof) -> None:
    enrolment.turn_off(request.user, body.code)


@router.delete("/users/{username}/second-factor", auth=administrator, response={204: None})
def reset_second_factor(request: Request, username: str) -> None:
    """For someone who has lost their phone. Their sign-ins end."""
    enrolment.reset(users.named(username), by=request.user)


@router.get("/settings/second-factor", auth=administrator, response=Policy)
def get_factor_roles(request: Request, response: HttpResponse) -> dict[str, Any]:
    """The roles whose holders must use a second factor."""
    return tagged(response, factor_policy.snapshot(), {"roles": factor_policy.roles()})


@router.put("/settings/second-factor", auth=administrator, response=Policy)
def set_factor_roles(request: Request, response: HttpResponse, body: Policy, seen: IfMatch) -> dict[str, Any]:
    factor_policy.change(body, by=request.user, seen=seen)
    return get_factor_roles(request, response)


@router.get("/preferences/sign-ins", response=Listing[SignInOut])
def list_sign_ins(request: Request, paging: Query[Paging]) -> Page[SignIn]:
    return paging.page(sign_ins.of(request.user), "-id")


@router.delete("/preferences/sign-ins/{int:sign_in_id}", response={204: None})
def end_sign_in(request: Request, sign_in_id: int) -> None:
    sign_ins.end(sign_ins.numbered(request.user, sign_in_id), by=request.user)


@router.post("/preferences/sign-ins/end-all", response={204: None})
def end_all_sign_ins(request: Request) -> None:
    sign_ins.end_others(request.user)
