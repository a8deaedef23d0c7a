from datetime import datetime
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from django.http import HttpResponse
from django.utils import timezone
from ninja import Body, Query, Router, Schema
from pydantic import BaseModel, SkipValidation

from console.accounts.roles import Ability
from console.api.base import Listing, Needs, Paging
from console.api.etags import IfMatch, tagged
from console.common.errors import Invalid
from console.common.validation import Document, Remark
from console.connections import browsing, database_tables, grants, pgp_keys, runtime_settings, store
from console.connections.declarations import with_grants
from console.connections.models import Connection
from console.connectors.registry import all_types
from console.db.paging import Page
from console.integrations import runtime_overrides
from console.integrations.deployments import runtime_named
from console.integrations.designer import previews
from console.pages.shared.responses import Request
from console.runtimes import DEFAULT_RUNTIME
from runs.operations.connections import columns, editing, key_pairs, testing
from runs.operations.connections.usage import uses
from schedules.gallery.base import literal

router = Router(tags=["Connections"], auth=Needs(Ability.ADMINISTER))

if TYPE_CHECKING:
    Sent = Any
else:
    # Shown in the API's schema, but checked only once the stored secrets have been filled in.
    Sent = SkipValidation[reduce(or_, map(with_grants, all_types().values()))]


class UseOut(BaseModel):
    code: str
    name: str
    active: bool


class KeyOut(BaseModel):
    ours: bool
    owner: str
    fingerprint: str
    expires_at: datetime | None
    public_key: str


class ListedFileOut(Schema):
    path: str
    size: int | None
    modified_at: datetime | None


class PatternOut(Schema):
    pattern: str
    meaning: str
    total: int
    newest: list[str]


class FolderOut(Schema):
    path: str
    folders: list[str]
    files: list[ListedFileOut]
    left_out: int
    notes: list[str]
    patterns: list[PatternOut]


class CallIn(Document):
    path: Remark = ""


class ListOut(BaseModel):
    records: str
    total: int
    fields: list[str]
    paging: dict[str, Any] | None
    reason: str
    is_sure: bool


class VerdictOut(Schema):
    ok: bool
    message: str


@router.get("/connections", auth=Needs(Ability.BUILD), response=Listing[dict[str, Any]])
def list_connections(request: Request, paging: Query[Paging]) -> Page[dict[str, Any]]:
    """Administrators get all but the secrets. Builders get the code, name and type of those that they may use."""
    rows = Connection.objects.prefetch_related("granted_users")
    if request.user.may(Ability.ADMINISTER):
        return paging.page(rows, "code").map(Connection.document)
    usable = rows.filter(pk__in=[row.pk for row in grants.usable(request.user)])
    return paging.page(usable, "code").map(lambda row: {"code": row.code, "name": row.name, "type": row.type})


@router.put("/connections/{code}", response=dict[str, Any])
def save_connection(
    request: Request,
    response: HttpResponse,
    code: str,
    body: Body[Sent],
    seen: IfMatch,
    runtime: str = DEFAULT_RUNTIME,
    test: bool = False,
) -> dict[str, Any]:
    """A secret that is left out is kept, unless the address has changed. An empty one is removed.

    A database may have `kind`, `server`, `port`, `database` and `user`, or `kind` and `path`, in place of `url`. For
    email, `kind` names a provider in place of its server. The reply has the settings that these stand for.

    With `runtime`, these are the settings that an existing connection has on that runtime alone.
    With `test`, they are saved only if they pass the test. If not, the reply is 422 with the cause.
    """
    if not isinstance(body, dict):
        raise Invalid("The body must be a set of named fields.")
    place = runtime_named(runtime)
    if test:
        saved, _ = testing.save_if_it_passes(code, place, body, by=request.user, seen=seen)
    elif place.is_default:
        saved = editing.save(code, body, by=request.user, seen=seen)
    else:
        saved = runtime_settings.save(code, place, body, by=request.user, seen=seen)
    return _tagged(response, saved)


@router.get("/connections/{code}", response=dict[str, Any])
def get_connection(
    request: Request, response: HttpResponse, code: str, runtime: str = DEFAULT_RUNTIME
) -> dict[str, Any]:
    """What PUT takes, without the secrets."""
    if runtime != DEFAULT_RUNTIME:
        return _tagged(response, runtime_settings.required(code, runtime_named(runtime)))
    return _tagged(response, store.named(code))


@router.delete("/connections/{code}", response={204: None})
def delete_connection(request: Request, code: str, seen: IfMatch, runtime: str = DEFAULT_RUNTIME) -> None:
    """With `runtime`, only its settings for that runtime."""
    if runtime != DEFAULT_RUNTIME:
        runtime_settings.remove(code, runtime_named(runtime), by=request.user, seen=seen)
    else:
        editing.delete(store.named(code), by=request.user, seen=seen)


@router.post("/connections/{code}/test", response=VerdictOut)
def try_connection(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> VerdictOut:
    """Says what was found, or answers 422 with the cause."""
    verdict = testing.test_on(code, runtime_named(runtime), by=request.user)
    if not verdict.ok:
        raise Invalid(verdict.message)
    return VerdictOut(**verdict._asdict())


@router.get("/connections/{code}/uses", response=Listing[UseOut])
def list_uses(request: Request, code: str) -> dict[str, Any]:
    """The integrations that use it, in an active version or only in their draft."""
    return {"items": [UseOut(**use._asdict()) for use in uses([store.named(code).code])[code]], "next": None}


@router.get("/connections/{code}/files", auth=Needs(Ability.BUILD), response=FolderOut)
def list_files(
    request: Request, code: str, folder: str = "", search: str = "", file: str = "", runtime: str = DEFAULT_RUNTIME
) -> dict[str, Any]:
    """A folder's subfolders and newest files, 200 of each. With `file`, a name among them, the patterns for it too."""
    found = browsing.browse(_usable(request, code, runtime), by=request.user, folder=folder, search=search, file=file)
    return found._asdict()


@router.post("/connections/{code}/columns", auth=Needs(Ability.BUILD), response={204: None})
def add_columns(request: Request, code: str, body: database_tables.NewColumns, runtime: str = DEFAULT_RUNTIME) -> None:
    """Adds columns to a table of a database. They are empty in the rows that are there."""
    columns.add(_usable(request, code, runtime), body, by=request.user)


@router.post("/connections/{code}/try", auth=Needs(Ability.BUILD), response=Listing[ListOut])
def try_call(request: Request, code: str, body: CallIn = CallIn()) -> dict[str, Any]:
    """Makes one GET of a web service, and gives each list in its reply, with the paging that is proposed for it."""
    if (connection := _usable(request, code, DEFAULT_RUNTIME)).type != "http":
        raise Invalid(f"“{connection.name}” is not a web service.")
    found = [line.found for line in previews.reply_to(code, literal(body.path), by=request.user) if line.found]
    items = [
        ListOut(records=each.records, total=each.total, fields=each.fields, **each.proposal._asdict()) for each in found
    ]
    return {"items": items, "next": None}


@router.get("/connections/{code}/keys", response=Listing[KeyOut])
def list_keys(request: Request, code: str, runtime: str = DEFAULT_RUNTIME) -> dict[str, Any]:
    """Their key and ours in a PGP connection, without the private half."""
    return _keys(key_pairs.placed(code, runtime_named(runtime)))


@router.post("/connections/{code}/keys", response=Listing[KeyOut])
def make_key_pair(
    request: Request, code: str, body: key_pairs.NewKeyPair, runtime: str = DEFAULT_RUNTIME
) -> dict[str, Any]:
    """Makes our key pair in a PGP connection. The reply is 409 if it has a private key already."""
    return _keys(key_pairs.make(code, runtime_named(runtime), body, by=request.user))


def _usable(request: Request, code: str, runtime: str) -> Connection:
    connection = store.named(code)
    grants.require_use(request.user, [code])
    return runtime_overrides.placed({code: connection}, runtime_named(runtime))[code]


def _keys(connection: Connection) -> dict[str, Any]:
    keys = pgp_keys.held_in(connection, timezone.now())
    items = [KeyOut(ours=held.is_ours, **held.key._asdict()) for held in keys]
    return {"items": items, "next": None}


def _tagged(response: HttpResponse, connection: Connection) -> dict[str, Any]:
    return tagged(response, store.snapshot(connection), connection.document())
