"""The Alerts pages."""

from functools import partial

from django.conf import settings
from django.db.models.functions import Lower
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from console.accounts.roles import Ability
from console.common.validation import parse
from console.common.wording import counted
from console.connections import grants
from console.db.paging import page_of
from console.pages.alerts.forms import RuleForm
from console.pages.shared.access import requires
from console.pages.shared.dialogs import confirm, form_dialog
from console.pages.shared.edit_forms import edit_form
from console.pages.shared.forms import Form
from console.pages.shared.responses import Request, done, posted
from runs.alerts import destinations, rules
from runs.alerts.listing import AlertFilters, wait_of
from runs.alerts.models import AlertState, Condition, Rule

TONES = {AlertState.SENT: "good", AlertState.SENDING: "busy", AlertState.RETRYING: "warn", AlertState.NOT_SENT: "bad"}


@requires(Ability.VIEW)
def raised(request: Request) -> HttpResponse:
    wanted = {name: value for name in AlertFilters.model_fields if (value := request.GET.get(name))}
    page = page_of(parse(AlertFilters, wanted).alerts(), "-id", cursor=request.GET.get("cursor"))
    context = {
        "page": page,
        "rows": [(alert, TONES.get(AlertState(alert.state), "quiet"), wait_of(alert)) for alert in page.items],
        "wanted": wanted,
        "rules": (names := Rule.objects.order_by(Lower("name")).values_list("pk", "name")),
        "filters": [
            ("rule", "Rule", names, wanted.get("rule")),
            ("condition", "Condition", Condition.choices, wanted.get("condition")),
            ("state", "Delivery", AlertState.choices, wanted.get("state")),
        ],
    }
    return _page(request, "alerts/raised.html", context)


@requires(Ability.VIEW)
def list_rules(request: Request) -> HttpResponse:
    page = page_of(rules.with_related().annotate(order=Lower("name")), "order", "id", cursor=request.GET.get("cursor"))
    usable = grants.usable(request.user, destinations.types()) if request.user.may(Ability.BUILD) else []
    rows = [(rule, _in_words(rule), rule.destination.connection in usable) for rule in page.items]
    return _page(request, "alerts/rules.html", {"page": page, "rows": rows, "has_links": bool(settings.PUBLIC_URL)})


@requires(Ability.BUILD)
def edit(request: Request, rule_id: int | None = None) -> HttpResponse:
    rule = None if rule_id is None else rules.editable(rule_id, request.user)
    make = partial(RuleForm, rule=rule, user=request.user)
    form = edit_form(request, make, rules.snapshot(rule)) if rule else make(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            saved = rules.save(rule_id, form.document(), by=request.user, seen=form.seen)
            return done(request, f"Saved {saved.name}.", reverse("alert-rules"))
    return render(request, "alerts/edit.html", {"form": form, "rule": rule})


@requires(Ability.BUILD)
@require_POST
def test(request: Request, rule_id: int) -> HttpResponse:
    rule = rules.numbered(rule_id)
    verdict = rules.test(rule, by=request.user)
    return form_dialog(request, Form(), rule.name, button="", details="connections/verdict.html", verdict=verdict)


@requires(Ability.BUILD)
def delete(request: Request, rule_id: int) -> HttpResponse:
    rule = rules.editable(rule_id, request.user)

    def act() -> HttpResponse:
        rules.delete(rule_id, by=request.user)
        return done(request, f"Deleted {rule.name}.", reverse("alert-rules"))

    text = (
        "The alerts that it raised are deleted too, even those not yet sent. This can't be undone. To keep them, "
        "edit the rule and turn it off instead."
    )
    return confirm(request, act, f"Delete “{rule.name}”?", text, button="Delete")


def _page(request: Request, template: str, context: dict[str, object]) -> HttpResponse:
    failing = destinations.in_trouble().select_related("connection")
    return render(request, template, {"failing": failing[:5], **context})


def _in_words(rule: Rule) -> list[str]:
    worded = {
        Condition.FAILED: f"Failed {rule.failures_in_a_row:,} times in a row" * (rule.failures_in_a_row > 1),
        Condition.TOO_LONG: f"Running for {counted(rule.running_minutes, 'minute')}",
        Condition.LATE: f"{counted(rule.late_minutes, 'minute')} late",
        Condition.ENDING: f"Ends within {counted(rule.ending_days, 'day')}",
    }
    return [worded.get(condition) or str(Condition(condition).label) for condition in rule.conditions]
