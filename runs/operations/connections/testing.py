"""Testing a connection, as it is stored or before new settings are saved."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from console.accounts.models import User
from console.audit import trail
from console.audit.gate import proposable
from console.common.errors import Invalid
from console.common.losses import Accepted
from console.connections import asking, runtime_settings, store
from console.connections.models import Connection, Verdict
from console.connectors.base import Tested
from console.connectors.schema import updated
from console.db.optimistic_locking import Seen
from console.flows.errors import StepError
from console.integrations import runtime_overrides
from console.runtimes import Runtime
from runs.approvals import gate
from runs.operations import stoppages
from runs.operations.connections import editing


class FailedTest(Invalid):
    pass


def test(connection: Connection, *, by: User | None) -> Verdict:
    try:
        tested = _tested(connection)
    except FailedTest as failure:
        return Verdict(False, failure.detail)
    if tested.learnt and not _learn(connection, tested.learnt, by):
        return Verdict(False, "The connection was changed during the test. Test it again.")
    return Verdict(True, tested.message)


def test_on(code: str, runtime: Runtime, *, by: User | None) -> Verdict:
    """Tries the settings that runs on this runtime would use."""
    main = store.named(code)
    return test(main if runtime.is_default else runtime_overrides.placed({code: main}, runtime)[code], by=by)


def save_if_it_passes(
    code: str,
    runtime: Runtime,
    document: Mapping[str, Any],
    *,
    by: User,
    replace: bool = True,
    seen: Seen = None,
    accepted: Accepted = False,
) -> tuple[Connection, Verdict]:
    """Tests settings before they are stored, so that a mistyped password never takes the place of one that works."""
    # Saved and rolled back, so that what is tested has passed every check and is just what would be stored.
    with gate.rolled_back():
        candidate = _save(code, runtime, document, replace, seen, accepted, by)
    try:
        tested = _tested(candidate)
    except FailedTest:
        trail.record(by, "connection.failed_test", candidate, after=candidate.settings)
        raise
    found = {"settings": candidate.settings, "learnt": tested.learnt}
    saved = save_tested(code, runtime, document, **found, replace=replace, seen=seen, accepted=accepted, by=by)
    return saved, Verdict(True, tested.message)


@proposable
@transaction.atomic
def save_tested(
    code: str,
    runtime: Runtime,
    document: Mapping[str, Any],
    *,
    settings: Mapping[str, Any],
    learnt: Mapping[str, Any],
    replace: bool,
    seen: Seen = None,
    accepted: Accepted,
    by: User,
) -> Connection:
    """With what was `learnt` by a test of these `settings`."""
    saved = _save(code, runtime, document, replace, seen, accepted, by)
    if learnt and saved.settings == settings:
        _learn(saved, learnt, by)
    return saved


def _save(
    code: str, runtime: Runtime, document: Mapping[str, Any], replace: bool, seen: Seen, accepted: Accepted, by: User
) -> Connection:
    if runtime.is_default:
        with stoppages.refused_unless(accepted):
            return editing.save(code, document, by=by, replace=replace, seen=seen)
    return runtime_settings.save(code, runtime, document, by=by, seen=seen)


def _tested(connection: Connection) -> Tested:
    try:
        return asking.test(connection)
    except StepError as error:
        raise FailedTest(error.detail or error.message) from None


@transaction.atomic
def _learn(tested: Connection, learnt: Mapping[str, Any], by: User | None) -> bool:
    """Stores what a test found, such as a server's key, but only with the settings that were tested."""
    code, runtime = tested.code, tested.runtime
    store.lock(code)
    current = runtime_settings.named(code, runtime) if runtime else store.named(code)
    if current.settings != tested.settings:
        return False
    document = updated(current.document(), learnt)
    saved = runtime_settings.save(code, runtime, document, by=by) if runtime else editing.save(code, document, by=by)
    tested.settings = saved.settings
    return True
