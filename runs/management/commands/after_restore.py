from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.urls import reverse

from console.common.errors import Conflict
from console.common.wording import counted
from console.flows.records.values import as_text
from console.management.base import InstallationCommand
from runs.operations import restoring
from runs.operations.restoring import RepeatRisk
from runs.runtimes import liveness
from schedules.skips import moment

LISTED = 20


class Command(InstallationCommand):
    help = "Pauses all and moves run numbers on. Run it after pg_restore, before starting any part."
    needs_installation = True
    shares_home = False
    upgrades = True

    def prepare(self) -> None:
        super().prepare()
        if not settings.EMBEDDED and (parts := liveness.beating()):  # embedded, the home folder's lock has shown it
            raise Conflict(f"Tickwell is running on this database ({', '.join(parts)}). Stop every part first.")

    def handle(self, *args: Any, **options: Any) -> None:
        restoring.finish(made_at := restoring.last_recorded_at())
        self.stdout.write("\n".join([f"The database knows of nothing after {moment(made_at)}.", *advice()]))


def advice() -> Iterator[str]:
    yield "Pause all is on, so nothing runs until an administrator resumes."
    if (page := restoring.repeats(limit=LISTED)).items:
        yield "What was sent after the backup may then be sent again:"
        yield from (f"  {repeat.deployment}: {'; '.join(_risks(repeat)) or 'nothing known'}" for repeat in page.items)
        if page.next:
            yield "  and more"
    yield f"Start Tickwell, and decide on the page {reverse('after-restore')}"


def _risks(repeat: RepeatRisk) -> Iterator[str]:
    if repeat.due_times:
        yield f"{counted(repeat.due_times, 'due time')} since"
    if repeat.unfinished_runs:
        yield counted(repeat.unfinished_runs, "unfinished run")
    if repeat.failed_records:
        yield f"{counted(repeat.failed_records, 'failed record')} that may have been delivered since"
    yield from (f"starts from {name} = {as_text(value)}" for name, value in repeat.watermarks.items())
    if repeat.keeps_memory:
        yield "has forgotten the records and files that it took since"
