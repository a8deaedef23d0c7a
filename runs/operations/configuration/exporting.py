"""The configuration as files. The same configuration always gives the same text: no times, ids or revisions."""

from typing import NamedTuple

from console.accounts.models import User
from console.audit import trail
from console.runtimes import Runtime
from runs.operations.configuration.kinds import KINDS
from runs.operations.configuration.kinds.tables import Tables


class Exported(NamedTuple):
    files: dict[str, str]  # by path
    notes: list[str]  # on what is left out


def export(runtime: Runtime, *, by: User | None) -> Exported:
    """As much as the user may see."""
    kinds = [kind(runtime, by) for kind in KINDS.values()]
    found = {kind.folder: dict(kind.exported()) for kind in kinds}
    counts = {folder: len(texts) for folder, texts in found.items()}
    trail.record(
        by, "export.download", runtime, after={"what": "configuration", **counts, "tables": [*found[Tables.folder]]}
    )
    files = {f"{folder}/{name}.yaml": text for folder, texts in found.items() for name, text in texts.items()}
    return Exported(dict(sorted(files.items())), [note for kind in kinds for note in kind.notes])
