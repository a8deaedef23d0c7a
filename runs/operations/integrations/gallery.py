"""Turns a template with its blanks filled in into a draft integration and, if it has one, a stopped schedule."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from console.accounts.models import User
from console.audit.gate import Deferred
from console.common.errors import Forbidden, Invalid, Problem
from console.common.validation import parse
from console.common.wording import no_such, quoted
from console.connections import catalog, grants
from console.connections.catalog import TableDescription
from console.connections.models import Connection
from console.connectors.registry import accepted
from console.flows.definition import Flow
from console.flows.errors import StepError
from console.flows.fields import FormField, Kind, form_of
from console.flows.program import compile_flow
from console.integrations import deployments, drafts
from console.integrations.designer import previews
from console.integrations.models import Deployment
from runs.operations.schedules import editing
from schedules.gallery.base import GalleryTemplate, TemplateInputs, unreadable
from schedules.gallery.step_names import give_names
from schedules.recurrence.definition import Definition
from schedules.recurrence.timetable import Timetable
from schedules.timetables import business_days_for


def use(template: GalleryTemplate, *, by: User) -> Deployment:
    flow, definition = _made_of(template, by)
    with Deferred() as deferred, transaction.atomic():
        deployment = deployments.find(drafts.add(flow, by=by).code)
        if definition:
            deferred.notes.append("The draft has been added. Only its schedule waits for approval.")
            with deferred.part():
                editing.save(deployment, definition, by=by)
    return deployment


def preview_file(template: GalleryTemplate, *, by: User) -> previews.FilePreview:
    """The file that its first run would write. Nothing is saved or written."""
    return previews.first_file(_made_of(template, by)[0].document(), by=by)


def _made_of(template: GalleryTemplate, by: User) -> tuple[Flow, Definition | None]:
    blanks = [blank for blank in form_of(type(template)) if getattr(template, blank.attribute)]
    connections = {blank.name: _connection(template, blank, by) for blank in blanks if blank.kind is Kind.CONNECTION}
    # The user's database is asked before the transaction begins, since it may be slow to answer.
    named = {blank.name: getattr(template, blank.attribute) for blank in blanks if blank.kind is Kind.TABLE}
    tables = {blank: _table(connections["database"], blank, name) for blank, name in named.items()}
    if problems := list(_column_problems(template, tables)):
        raise Invalid.listing(problems)
    schedule = template.schedule()
    definition = parse(Definition, schedule | {"time_zone": by.time_zone}) if schedule else None
    flow = _flow(template, TemplateInputs(by.zone, _first_due(definition) if definition else None, tables))
    return flow, definition


def _connection(template: GalleryTemplate, blank: FormField, user: User) -> Connection:
    code = getattr(template, blank.attribute)
    found = grants.load_connections([code])
    if reason := grants.why_denied(user, [code]):
        raise Forbidden.at(blank.name, reason)
    if code not in found:
        raise Invalid.at(blank.name, f"There is no connection with the code “{code}”.")
    if found[code].type not in (types := accepted(blank.connection_types)):
        wanted = " or ".join(types)
        raise Invalid.at(blank.name, f"The type of “{code}” is {found[code].type}, and this needs {wanted}.")
    return found[code]


def _table(connection: Connection, blank: str, name: str) -> TableDescription:
    try:
        if name not in (real := catalog.tables(connection, afresh=True)):
            raise Invalid.at(blank, no_such("table", name, real))
        return catalog.table(connection, name, afresh=True)
    except StepError as error:
        raise Invalid.at("database", unreadable(error)) from None


def _column_problems(template: GalleryTemplate, tables: Mapping[str, TableDescription]) -> Iterator[Problem]:
    for blank, table_blank in template.column_blanks():
        if not (value := getattr(template, blank.attribute)):
            continue
        if not (table := tables.get(table_blank)):
            yield Problem(blank.name, "Choose its table too.")
            continue
        for name in [value] if blank.kind is Kind.FIELD else value:
            if name not in table.quoted_columns:
                yield Problem(blank.name, no_such("column", name, table.names))
            elif blank.name in template.time_columns and name not in table.times:
                yield Problem(blank.name, f"The column {quoted(name)} holds neither dates nor times.")


def _first_due(definition: Definition) -> datetime | None:
    now = timezone.now()
    return Timetable(definition, now, business_days=business_days_for(definition)).first_from(now)


def _flow(template: GalleryTemplate, inputs: TemplateInputs) -> Flow:
    """The flow is checked as activation would check it, so that a fault shows beside the blank that caused it."""
    about = {"code": template.code, "name": template.name or template.title, "description": template.summary}
    flow = template.flow(inputs)
    give_names(flow["steps"])
    document = about | flow
    try:
        return compile_flow(parse(Flow, document)).flow
    except Invalid as refusal:
        blanks = {name: name for name in type(template).model_fields}
        problems = [Problem(blanks.get(field.rpartition(".")[2], ""), message) for field, message in refusal.problems]
        raise Invalid.listing(problems) from None
