"""What a narrowed token may call. Every operation is checked here, and whatever is not listed is refused."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from django.db.models import Q
from django.http import HttpRequest

from console.accounts.models import Scope, User
from console.common.errors import Forbidden
from console.integrations.models import Integration
from runs.models import Run

Ids = Collection[int]
Parts = Mapping[str, Any]  # of the address


def _is_its_integration(ids: Ids, parts: Parts) -> bool:
    return Integration.objects.filter(code=parts["code"], pk__in=ids).exists()


def _is_its_run(ids: Ids, parts: Parts) -> bool:
    return Run.objects.filter(deployment__integration__in=ids, pk=parts["run_id"]).exists()


# For the scope `submit`, by method and the name of the operation.
SUBMITTING: dict[tuple[str, str], Callable[[Ids, Parts], bool]] = {
    ("POST", "submit_now"): _is_its_integration,
    ("GET", "list_runs"): lambda *_: True,  # it lists only `runs_of`
    ("GET", "get_run"): _is_its_run,
    ("GET", "get_records"): _is_its_run,
    ("GET", "get_uploaded_file"): _is_its_run,
}


def require(request: HttpRequest, user: User) -> None:
    """A scope only takes away: the user's roles and grants still have to allow the call."""
    token, match = user.token, request.resolver_match
    if not token or not token.is_narrowed:
        return
    if token.scope == Scope.READ:
        if request.method != "GET":
            raise Forbidden("This token may only read.")
        return
    allows = match and SUBMITTING.get((str(request.method), str(match.url_name)))
    if not (match and allows and allows(token.integrations.values(), match.kwargs)):
        raise Forbidden(
            "This token may only start the integrations that it was made for, and read their runs. "
            "One that was deleted and made again needs a new token."
        )


def only_submits(user: User) -> bool:
    return bool(user.token and user.token.scope == Scope.SUBMIT)


def runs_of(user: User) -> Q:
    """The runs that the user's token may list. The codes lead to an index, and the ids decide."""
    if not (user.token and only_submits(user)):
        return Q()
    chosen = user.token.integrations
    return Q(integration_code__in=list(chosen), deployment__integration__in=list(chosen.values()))
