"""The trail and the roles report as exports, for pages and the API alike."""

from dataclasses import astuple, fields
from datetime import date

from django.http import StreamingHttpResponse

from console.accounts.models import User
from console.audit import chain, role_history
from console.audit.exports import Format, export, in_order
from console.audit.filters import EntryFilters
from console.audit.names import Directory


def of_trail(filters: EntryFilters, format: Format, *, by: User) -> StreamingHttpResponse:
    """With the seals, so that an export of the whole trail can be checked without Tickwell."""
    columns, directory = ["id", *chain.FIELDS, "hash"], Directory()
    rows = ((*row, directory.target_of(row[0], *row[4:7])) for row in in_order(filters.entries(), columns))
    return export("audit-trail", [*columns, "target_name"], rows, format=format, about=filters.asked(), by=by)


def of_roles(day: date, format: Format, *, by: User) -> StreamingHttpResponse:
    columns = [field.name for field in fields(role_history.RoleAssignment)]
    rows = map(astuple, role_history.on(day, by.zone))
    return export("roles", columns, rows, format=format, about={"on": day, "time_zone": by.time_zone}, by=by)
