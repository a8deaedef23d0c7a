"""The Test button."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from django.db import transaction

from console.accounts.models import User
from console.connections import own_settings, placing, saving
from console.connections.models import Connection
from console.connections.outline import updated
from console.flows.errors import StepError
from console.integrations.models import Runtime


class Verdict(NamedTuple):
    ok: bool
    message: str


def test(connection: Connection, *, by: User | None) -> Verdict:
    try:
        with connection.taking_blame():
            tested = connection.configured().test()
    except StepError as error:
        return Verdict(False, error.detail or error.message)
    if tested.learnt and not _learn(connection, tested.learnt, by):
        return Verdict(False, "The connection was changed during the test. Test it again.")
    return Verdict(True, tested.message)


def test_on(code: str, runtime: Runtime, *, by: User | None) -> Verdict:
    """Tries the settings that runs on this runtime would use."""
    return test(placing.placed({code: saving.named(code)}, runtime)[code], by=by)


@transaction.atomic
def _learn(tested: Connection, learnt: Mapping[str, Any], by: User | None) -> bool:
    """Stores what a test found, such as a server's key, but only with the settings that were tested."""
    code, runtime = tested.code, tested.runtime
    saving.lock(code)
    current = own_settings.named(code, runtime) if runtime else saving.named(code)
    if current.settings != tested.settings:
        return False
    document = updated(current.document(), learnt)
    saved = own_settings.save(code, runtime, document, by=by) if runtime else saving.save(code, document, by=by)
    tested.settings = saved.settings
    return True
