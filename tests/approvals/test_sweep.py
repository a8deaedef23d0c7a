"""Every page, API operation and command, where runtimes need approval. A new one fails here until it is classed.

A route is classed by the entries that it leaves, and `runs/approvals/policy.py` must class each of those. The routes
that propose are listed here as well, and each one's proposal is approved, so that it is known to apply.
"""

import re
from collections import defaultdict

import pytest
from django.core.management import get_commands
from django.db import transaction

from console.audit import chain, trail, wording
from console.audit.models import Entry
from console.integrations.models import Deployment
from console.runtimes import Runtime
from runs.approvals import policy, reading
from runs.approvals.models import Change, ChangeState
from runs.approvals.policy import Treatment
from runs.operations.approvals import deciding, proposing
from tests.audit.test_routes import needs, operations, pages, use, world  # noqa: F401
from tests.support.clients import add_user, signed_in

pytestmark = pytest.mark.slow

# Without /api/v1 and the last slash, so that one stands for a page and its call. Others pass the gate too, but here act
# on what no runtime uses, or ask for a plain run. `test_reach.py` tries those both ways.
PROPOSED = """
    /integrations/*/activate /integrations/*/deploy /integrations/*/deactivate /integrations/*/parameters
    /integrations/*/memory/reset /integrations/*/backfill /integrations/*/backfills
    /integrations/*/schedule /integrations/*/schedule/edit/save /integrations/*/schedule/delete
    /integrations/*/schedule/start /integrations/*/schedule/resume /integrations/*/schedule/run-as
    /integrations/*/schedule/skip /integrations/*/schedule/unskip /schedules/start /schedules/resume
    /integrations/-/templates/* /templates/*/use /configuration/apply
    /integrations/-/sample/add /sample /integrations/-/from-file/* /from-file/*/create
    /runs/*/release /failed-records/* /failed-records/*/correct /failed-records/confirm /failed-records/dismiss
    /users/*/lock /users/*/hand-over /users/*/delete
    /runtimes/* /runtimes/*/delete /runtimes/*/resume /runtimes/-/rewind /clock/rewind
"""
COMMANDS = {
    # The server's own: whoever can run these can change the database as well.
    Treatment.UNRELATED: "adduser backup move_to_postgresql resetfactor resetlink rotate_keys token"
    " export verify_audit restore engine scheduler serve web worker",
    Treatment.IMMEDIATE: "after_restore",  # it pauses all
    Treatment.PROPOSED: "apply",  # it calls the API
}


def test_every_action_is_classed():
    assert [action for action in wording.WORDS if not policy.class_of(action)] == []


def test_every_command_is_classed():
    own = {name for name, app in get_commands().items() if app.startswith(("console", "runs", "schedules"))}
    assert own == set(" ".join(COMMANDS.values()).split())


@pytest.fixture
def unseen(monkeypatch):
    """The actions that may need approval, and were recorded with no gate watching."""
    found, add = [], chain.add

    def watched(event):
        if policy.class_of(event.action) in (None, Treatment.PROPOSED) and not trail.current_witness.get():
            found.append(event.action)
        add(event)

    monkeypatch.setattr(chain, "add", watched)
    return found


def test_no_route_changes_a_runtime_unseen_and_each_proposal_applies(world, admin, unseen):  # noqa: F811
    faults, table, proposing_routes = defaultdict(list), needs(world), set()
    approver, browser = add_user("eve", "Approver"), signed_in(admin)

    for method, route, only_looks in [*pages(), *operations()]:
        short = route.removeprefix("/api/v1")
        if only_looks or method == "GET" or re.match(r"/(sign-|setup|welcome|preferences|approvals|changes)", short):
            continue
        need = table.get(f"{method}:{short}") or table.get(short, {})
        with transaction.atomic():
            need.get("first", str)()
            Runtime.objects.update(needs_approval=True)
            if "from-file" in route:  # or its database would be reserved
                Deployment.objects.filter(integration__code="ODD").update(version=None)
            if route == "/users/*/lock/":  # the schedule stops until handing it over is approved
                need = need | {"accept": world.ids["STARTED"]}
            unseen.clear()
            known = list(Change.objects.values_list("pk", flat=True))
            status, _ = use(world, browser, method, route, need)
            if unseen:
                faults["did not pass the gate"].append((method, route, [*unseen]))
            if change := Change.objects.exclude(pk__in=known).first():
                proposing_routes.add(short.rstrip("/"))
                assert status == (202 if route != short else 200), route
                if change.state == ChangeState.UNSENT:
                    change = proposing.send(change.pk, proposing.Grounds(reason="Why"), by=admin)
                shown = {effect.action for effect in reading.effects_of(change)}
                last = chain.head().number
                deciding.approve(change, deciding.Comment(), by=approver)
                if (done := {*Entry.objects.filter(id__gt=last).values_list("action", flat=True)}) < shown or (
                    done - shown != {"change.approve"}
                ):
                    faults["did something else once approved"].append((method, route, shown, done))
            transaction.set_rollback(True)
    assert not faults, "\n".join(f"{kind}: {fault}" for kind, some in faults.items() for fault in some)
    assert " ".join(proposing_routes ^ set(PROPOSED.split())) == ""
