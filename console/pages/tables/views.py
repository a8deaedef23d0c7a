"""The list of tables, a table's columns and grants, and the dialogs that bring rows in."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db.models import Q
from django.db.models.functions import Lower
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse

from console.accounts.roles import Ability
from console.common.errors import Invalid
from console.common.wording import counted
from console.db.paging import first_of, page_of
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.responses import Request, done, number_in, posted, streamed_download
from console.pages.tables.forms import ImportForm, NewTableForm, RowForm, SettingsForm
from console.tables import files, store
from console.tables.checking import BadRows
from console.tables.models import Table
from runs.failed_records import listing
from runs.failed_records.models import FailedRecord
from runs.history import filters, tables, visibility
from runs.operations.tables import editing, usage


@requires(Ability.VIEW)
def index(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").strip()[:200]
    found = store.with_revisions().filter(Q(name__icontains=search) | Q(code__icontains=search))
    found = found.annotate(order=Lower("name")).prefetch_related("granted_users")
    page = page_of(found, "order", "id", cursor=request.GET.get("cursor"))
    uses, sees = usage.counts([table.code for table in page.items]), request.user.may(Ability.SEE_VALUES)
    rows = [(table, sees and table.is_granted(request.user), uses[table.code]) for table in page.items]
    return render(request, "tables/list.html", {"page": page, "rows": rows})


@requires(Ability.KEEP_TABLES)
def add(request: Request) -> HttpResponse:
    form = NewTableForm(posted(request), request.FILES or None, user=request.user)
    if form.is_valid():
        with form.showing_refusals(), as_one_sentence():
            sheet = form.read()
            table = editing.add(form.document(sheet), sheet, by=request.user)
            if sheet:
                added = f"Added {table.name}, with {counted(table.revision.row_count, 'row')}."
                return done(request, added, table.get_absolute_url())
            return done(request, f"Added {table.name}. Now name its columns.", reverse("table-edit", args=[table.code]))
    return render(request, "tables/add.html", {"form": form})


@requires(Ability.KEEP_TABLES)
def edit(request: Request, code: str) -> HttpResponse:
    table = store.named(code, request.user)
    form = edit_form(request, partial(SettingsForm, table=table, user=request.user), store.snapshot(table))
    if "up" in request.POST:
        form.move_up(request.POST["up"])
    elif form.is_valid():
        with form.showing_refusals(), as_one_sentence():
            saved = editing.save(code, form.document(), by=request.user, seen=form.seen, accepted=form.accepted)
            return done(request, f"Saved {saved.name}.", saved.get_absolute_url())
    context = {"table": table, "form": form, "readers": first_of(usage.readers(table))}
    return render(request, "tables/edit.html", context)


@requires(Ability.KEEP_TABLES)
def delete(request: Request, code: str) -> HttpResponse:
    table = store.named(code, request.user)

    def act() -> HttpResponse:
        editing.delete(code, by=request.user)
        return done(request, f"Deleted {table.name}.", reverse("tables"))

    readers = usage.readers(table)
    listed = {"details": "tables/uses.html", "readers": first_of(readers)} if readers else {}
    if any(reader.active for reader in readers):
        text = "It can't be deleted while an active integration uses it."
        return confirm(request, act, f"“{table.name}” is in use", text, button="", **listed)
    text = f"This deletes its {counted(table.revision.row_count, 'row')} and its history, and can't be undone."
    text += " These can't be activated without it:" if readers else " Nothing uses it."
    return confirm(request, act, f"Delete “{table.name}”?", text, button="Delete", **listed)


@requires(Ability.KEEP_TABLES)
def import_rows(request: Request, code: str) -> HttpResponse:
    table = store.named(code, request.user)
    form = ImportForm(posted(request), request.FILES or None)
    if form.is_valid():
        with form.showing_refusals(), as_one_sentence():
            if not (sheet := form.read()):
                raise Invalid.at("file", "Choose a file, or paste cells below.")
            replace = form.cleaned_data["others"] == "delete"
            saved = editing.import_rows(code, sheet, replace=replace, by=request.user, accepted=form.accepted)
            return done(request, outcome(table, saved), table.get_absolute_url())
    return render(request, "tables/import.html", {"form": form, "table": table})


@requires(Ability.SEE_VALUES)
def export(request: Request, code: str) -> HttpResponseBase:
    table, number = store.named(code, request.user), number_in(request.GET.get("revision", ""))
    chunks = editing.export(table, store.revision_numbered(table, number), by=request.user)
    return streamed_download(chunks, f"{code}.xlsx", files.MEDIA_TYPE, bom=False)


@requires(Ability.KEEP_TABLES)
def add_row(request: Request, code: str) -> HttpResponse:
    """The row that a failed record or a failed run lacked. The address names that, and so holds no record's value."""
    table = store.named(code, request.user)
    key, text = _lacked(request, table)
    form = RowForm(posted(request), table=table, key=key)
    if form.is_valid():
        with form.showing_refusals():
            edit = form.edit()
            editing.edit_rows(code, [edit], by=request.user)
            return done(request, f"Added “{table.layout.key_text(edit.cells)}” to {table.name}.")
    return form_dialog(request, form, f"Add a row to “{table.name}”", text, button="Add row")


def outcome(before: Table, after: Table) -> str:
    if after.revision.number == before.revision.number:
        return "Nothing differs, so nothing was changed."
    return f"Saved {after.name}{after.revision.summary and ': '}{after.revision.summary}."


@contextmanager
def as_one_sentence() -> Iterator[None]:
    """For a form that has no field for each cell."""
    try:
        yield
    except BadRows as bad:
        raise Invalid(f"Nothing was saved. {bad.detail}") from None


def _lacked(request: Request, table: Table) -> tuple[tuple[str, ...], str]:
    """The key, if the user may see the record's values, and what to do next."""
    missing, advice = None, ""
    if item := FailedRecord.objects.filter(pk=number_in(request.GET.get("item", "")) or 0).first():
        listing.require_values(request.user, item)
        missing, advice = item.where.missing, "Once it is there, Retry sends the records that lacked it."
    elif run_id := number_in(request.GET.get("run", "")):
        [shown] = visibility.shown_to(request.user, [filters.numbered(run_id)])
        missing, advice = (
            tables.failed_for(shown.run) if shown.has_values else None,
            "Once it is there, resubmit the run.",
        )
    return (missing.key, advice) if missing and missing.table == table.code else ((), "")
