"""The files that an integration's earlier runs took. Its steps will pass over them, so they end no wait."""

from collections.abc import Collection, Mapping

from django.db.models import Exists, OuterRef

from console.common.errors import Invalid
from console.db.slices import sliced
from console.flows.host import DOUBTS
from console.flows.storage.base import FileEntry
from console.flows.storage.file_selection import FileFingerprint, TakesFiles
from console.flows.storage.paths import is_text
from console.integrations import memory
from console.integrations.models import Deployment, Fingerprint
from console.integrations.programs import program_of
from runs.models import Run


def remembering(run_ids: list[int]) -> dict[int, Deployment]:
    """By run, the deployments that have any memory."""
    has_memory = Exists(Fingerprint.objects.filter(deployment=OuterRef("deployment")))
    found: dict[int, int] = {}
    for some in sliced(run_ids, memory.CHUNK):
        found.update(Run.objects.filter(has_memory, pk__in=some).values_list("pk", "deployment"))
    deployments = Deployment.objects.select_related("version").defer("version__definition").in_bulk(found.values())
    return {run: deployments[pk] for run, pk in found.items() if pk in deployments}


def among(files: Collection[FileEntry], connection: str, deployment: Deployment) -> set[FileEntry]:
    try:
        steps = program_of(deployment.version).steps if deployment.version else ()
    except Invalid:
        return set()
    taken: set[FileEntry] = set()
    paths = [entry.path for entry in files if is_text(entry.path)]
    for step in steps:
        if isinstance(step, TakesFiles) and step.keeps_memory and step.connection == connection:
            known = memory.recall(deployment.pk, deployment.memory_generation, step.memory_name, paths)
            taken.update(entry for entry in files if _is_as_taken(entry, known))
    return taken


def _is_as_taken(entry: FileEntry, known: Mapping[str, str]) -> bool:
    """One that has been touched since counts as new, as only reading it could tell."""
    if not (text := known.get(entry.path)) or text[0] in DOUBTS:
        return False
    last = FileFingerprint.parse(text)
    is_same = (last.size, last.modified_ns, last.changed_ns) == (entry.size, entry.modified_ns, entry.changed_ns)
    return is_same and bool(entry.modified_ns) and last.is_kept
