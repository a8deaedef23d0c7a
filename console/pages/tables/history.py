"""A table's history, and putting back a revision or one row."""

from collections import defaultdict

from django.http import HttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.errors import existing
from console.common.wording import counted
from console.db.paging import page_of
from console.pages.shared.access import requires
from console.pages.shared.dialogs import form_dialog
from console.pages.shared.responses import Request, done, number_in, posted
from console.pages.tables.forms import PutBackForm
from console.pages.tables.views import as_one_sentence, outcome
from console.tables import history, store
from runs.operations.tables import editing

MAX_SPELT_OUT = 5


@requires(Ability.SEE_VALUES)
def revisions(request: Request, code: str) -> HttpResponse:
    table = store.named(code, request.user)
    page = page_of(table.revisions, "-number", cursor=request.GET.get("cursor"))
    small = [revision.number for revision in page.items if sum(revision.counts.values()) <= MAX_SPELT_OUT]
    changes = defaultdict(list)
    for change in history.described(
        table, list(history.changes_of(table).filter(since__in=small).order_by("position"))
    ):
        changes[change.revision.number].append(change)
    columns = history.column_changes(table, page.items)
    rows = [(each, said, changes[each.number]) for each, said in zip(page.items, columns, strict=True)]
    return render(request, "tables/history.html", {"table": table, "page": page, "rows": rows})


@requires(Ability.SEE_VALUES)
def changes(request: Request, code: str) -> HttpResponse:
    table, number = store.named(code, request.user), number_in(request.GET.get("revision", ""))
    found = history.changes_of(table, number, request.GET.get("q", ""))
    page = page_of(found, *history.ORDER, cursor=request.GET.get("cursor"))
    context = {"table": table, "number": number, "page": page, "changes": history.described(table, page.items)}
    return render(request, "tables/changes.html", context)


@requires(Ability.KEEP_TABLES)
def restore(request: Request, code: str, number: int) -> HttpResponse:
    table = store.named(code, request.user)
    revision, form = store.revision_numbered(table, number), PutBackForm(posted(request), table=table)
    if form.is_valid():
        with form.showing_refusals():
            saved = editing.restore(code, number, by=request.user, seen=form.seen, accepted=form.accepted)
            return done(request, outcome(table, saved), table.get_absolute_url())
    columns = "".join(f" {said}." for said in history.differences(table.layout, revision.layout))
    text = (
        f"“{table.name}” will hold the {counted(revision.row_count, 'row')} that it had then, in place of the "
        f"{table.revision.row_count:,} that it has now.{columns}\n\n"
        "Later revisions stay in the history, so this can be undone."
    )
    return form_dialog(request, form, f"Put back revision {number}?", text, button="Put back")


@requires(Ability.KEEP_TABLES)
def undo(request: Request, code: str, change_id: int) -> HttpResponse:
    table = store.named(code, request.user)
    row = existing(history.changes_of(table).filter(pk=change_id).first(), "There is no such change.")
    form = PutBackForm(posted(request), table=table)
    if form.is_valid():
        with form.showing_refusals(), as_one_sentence():
            return done(request, outcome(table, editing.undo(code, change_id, by=request.user, seen=form.seen)))
    [change] = history.described(table, [row])
    text = (
        f"It will be as it was before revision {row.since}." if row.previous else "It was new then, so it is deleted."
    )
    text += " That undoes the later changes to this row too." if row.content and row.until else ""
    return form_dialog(
        request, form, f"Put back the row “{change.key}”?", f"{text} Other rows stay.", button="Put back"
    )
