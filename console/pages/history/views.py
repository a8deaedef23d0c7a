"""Track Instances, and the page of one run."""

from itertools import islice
from typing import Any

from django.db.models import Max
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import render

from console.accounts.roles import Ability
from console.common.errors import NotFound
from console.connections import grants
from console.db.paging import first_of, page_of
from console.flows.step import step_name
from console.integrations import deployments, parameters
from console.integrations.designer.step_tree import StepNode, walk
from console.integrations.models import Deployment
from console.pages.designer.page import Links
from console.pages.history.forms import FiltersForm, suggested
from console.pages.shared import requested
from console.pages.shared.access import requires
from console.pages.shared.responses import Request, number_in, streamed_download, upload_download
from runs.failed_records import listing
from runs.history import destinations, failures, filters, payloads, tables, uploads, written_tables
from runs.history.visibility import VisibleRun, shown_to
from runs.models import Run
from runs.reports import exports

MAX_ANNOUNCED = 99
MAX_RECORDS_SHOWN = 200


@requires(Ability.VIEW)
def track(request: Request) -> HttpResponse:
    form = FiltersForm(request.GET)
    page = page_of(form.filters().runs(), "-id", cursor=request.GET.get("cursor"), source=filters.with_related())
    context = {
        "form": form,
        "suggested": suggested(),
        "page": page,
        "rows": shown_to(request.user, page.items),
        "newest": page.items[0].pk if page.items else 0,
        "live": [run.pk for run in page.items if run.is_live],
    }
    return render(request, "history/track.html", context)


@requires(Ability.VIEW)
def causes(request: Request) -> HttpResponse:
    form = FiltersForm(request.GET)
    context = {"form": form, "suggested": suggested(), "groups": failures.by_cause(form.filters())}
    return render(request, "history/causes.html", context | {"most": failures.MAX_READ})


@requires(Ability.VIEW)
def news(request: Request) -> HttpResponse:
    """Brings the live rows of Track Instances up to date, and counts the newer runs without adding them."""
    newest, watched = (_numbers(request, name) for name in ("newest", "live"))
    runs = list(filters.with_related().filter(pk__in=watched[:100]))
    newer = FiltersForm(request.GET).filters().runs().filter(pk__gt=max(newest, default=0))
    context = {
        "changed": shown_to(request.user, runs),
        "newest": max(newest, default=0),
        "live": [run.pk for run in runs if run.is_live],
        "newer": 0 if request.GET.get("cursor") else newer[: MAX_ANNOUNCED + 1].count(),
    }
    return render(request, "history/news.html", context)


@requires(Ability.VIEW)
def run(request: Request, run_id: int) -> HttpResponse:
    run = filters.numbered(run_id)
    [shown] = shown_to(request.user, [run])
    deployment = deployments.with_related().filter(pk=run.deployment_id).first() if run.deployment_id else None
    failed_at = _failed_at(run, deployment) if deployment else None
    may_build = request.user.may(Ability.BUILD)
    context = {
        "run": run,
        "shown": shown,
        "deployment": deployment,
        "failed_at": failed_at,
        "faulty_connection": grants.name_of(run.faulty_connection, grants.load([run.faulty_connection])),
        "in_designer": deployment and Links(deployment).to(failed_at.path if failed_at else ""),
        "steps": _with_bars(shown),
        "written_tables": written_tables.steps_of(run) if shown.has_values and may_build else {},
        "destinations": _destinations(run),
        "newest_item": listing.of_run(run).aggregate(newest=Max("pk"))["newest"],
        "tables": tables.read_by(run, request.user),
        "lacks": first_of(tables.lacked_by_run(shown, request.user), 10),
        "parameters": _parameters(run),
        "files": uploads.of(run),
        "children": run.children.order_by("id")[:50],
    }
    return render(request, "history/run.html", context)


@requires(Ability.VIEW)
def schedule(request: Request, run_id: int) -> HttpResponse:
    """The schedule exactly as it stood for this run."""
    run = filters.numbered(run_id)
    if not run.revision:
        raise NotFound(f"There was no schedule when run {run_id} was made.")
    return render(request, "history/revision.html", {"run": run, "revision": run.revision})


@requires(Ability.SEE_VALUES)
def records(request: Request, run_id: int, step: str, kind: str) -> HttpResponse:
    """The first of the records that a step received, sent or set aside."""
    kept = payloads.KeptRecords(filters.numbered(run_id), step, kind, by=request.user)
    first = list(islice(kept.records(), MAX_RECORDS_SHOWN + 1))
    fields = payloads.fields_of(first)
    rows = [[payloads.as_kept(record.get(field)) for field in fields] for record in first[:MAX_RECORDS_SHOWN]]
    context = {"kept": kept, "fields": fields, "rows": rows, "has_more": len(first) > len(rows)}
    return render(request, "history/records.html", context | {"step_name": _step_name(kept.run, step)})


@requires(Ability.BUILD)
def written_table(request: Request, run_id: int, writer: str) -> HttpResponse:
    run = filters.numbered(run_id)
    found = written_tables.first_rows(run, writer, by=request.user)
    rows = [[row.get(field) for field in found.fields] for row in found.rows]
    return render(request, "history/written_table.html", {"run": run, "found": found, "rows": rows})


@requires(Ability.SEE_VALUES)
def download_records(request: Request, run_id: int, step: str, kind: str) -> StreamingHttpResponse:
    kept = payloads.download(filters.numbered(run_id), step, kind, by=request.user)
    return streamed_download(kept.as_csv(), f"run-{run_id}-{step}-{kind}.csv", "text/csv", bom=True)


@requires(Ability.SEE_VALUES)
def download_upload(request: Request, run_id: int, parameter: str) -> StreamingHttpResponse:
    return upload_download(uploads.download(filters.numbered(run_id), parameter, by=request.user))


@requires(Ability.AUDIT)
def export_runs(request: Request) -> StreamingHttpResponse:
    form = FiltersForm(request.GET)
    form.require_valid()
    return requested.export(request, exports.of_runs, form.filters())


def _numbers(request: Request, name: str) -> list[int]:
    return [number for text in request.GET.getlist(name) if (number := number_in(text)) is not None]


def _failed_at(run: Run, deployment: Deployment) -> StepNode | None:
    """Where the draft has the innermost step that failed, if it still does."""
    failed = [step["id"] for step in run.steps if step["status"] == "failed"]
    if not failed:
        return None
    return next((node for node in walk(deployment.integration.draft["steps"]) if node.id == failed[-1]), None)


def _step_name(run: Run, id: str) -> str:
    return next((step_name(step) for step in run.steps if step["id"] == id), id)


def _with_bars(shown: VisibleRun) -> list[dict[str, Any]]:
    """Each step with where its bar starts and how long it is, in hundredths of the run."""
    steps = shown.steps
    kept = payloads.kinds_by_step(shown.run) if shown.has_values else {}
    total = sum(float(step["seconds"]) for step in steps if not step["depth"]) or 1
    ends = {0: 0.0}  # by depth
    for step in steps:
        start, length = ends.get(step["depth"], 0.0), float(step["seconds"]) / total * 99
        ends |= {step["depth"]: start + length, step["depth"] + 1: start}
        step |= {"start": f"{start:.1f}", "length": f"{max(length, 1):.1f}", "kept": kept.get(step["id"])}
    return steps


def _destinations(run: Run) -> list[tuple[str, list[tuple[str, int, bool]]]]:
    """For each step that writes, its figures: the heading, the number, and whether it says where records came from."""
    return [
        (
            _step_name(run, step),
            [(label, each[name], name in destinations.CAME) for name, label in destinations.columns([each]).items()],
        )
        for step, each in destinations.of(run).items()
    ]


def _parameters(run: Run) -> list[dict[str, Any]]:
    if not (run.version and run.parameters_before):
        return []
    declared = [each for each in parameters.declared_in(run.version.definition) if not each.is_file]
    before = parameters.values(declared, run.parameters_before)
    after = parameters.values(declared, run.parameters_after) if run.parameters_after else {}
    return [
        {"name": name, "before": before[name], "after": after.get(name), "typed": name in run.typed} for name in before
    ]
