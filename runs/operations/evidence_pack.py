"""One download with a period's reports, the verification and the head hash."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from tempfile import SpooledTemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

from console.accounts.models import User
from console.audit import chain, trail
from console.audit_reading.exports import Export, of_roles, of_trail
from console.audit_reading.filters import EntryFilters
from console.common import exactjson
from runs.reports import changes, exports, record_counts
from runs.reports.changes import ChangesReport
from runs.reports.report import Question, Report
from runs.seals import chain_walk
from runs.seals.result import Verification

CHUNK_BYTES = 1_000_000


def exported(period: ChangesReport, *, by: User) -> Export:
    span = {"since": period.since, "until": period.until}
    report = Report(Question(**span), by.zone)
    tables = {
        "changes.csv": changes.exported(period, "csv", by=by),
        "due-times.csv": exports.of_report(report, "csv", by=by),
        "records.csv": record_counts.exported(report, "csv", by=by),
        "roles.csv": of_roles(period.until.astimezone(by.zone).date(), "csv", by=by),
        "audit-trail.csv": of_trail(EntryFilters(**span), "csv", by=by),
    }
    trail.record(by, "export.download", "evidence", after={"format": "zip", **span})
    head, checked = chain.head(), chain_walk.verify(Verification())
    verification = {
        **span,
        "made_at": period.now,
        "made_by": by.username,
        "intact": checked.is_intact,
        "detail": checked.summary,
        "entries": checked.number,
        "head": checked.hash,
        "faults": checked.faults,
        "notes": [*checked.notes, *report.notes],
    }
    files = {name: table.chunks for name, table in tables.items()}
    files |= {"verification.json": [exactjson.encode(verification)], "head.txt": [f"{head.hash}\n".encode()]}
    return Export(f"evidence-{period.now:%Y%m%dT%H%M%SZ}.zip", "application/zip", _zipped(files), head.hash)


def _zipped(files: dict[str, Iterable[bytes]]) -> Iterator[bytes]:
    with SpooledTemporaryFile(CHUNK_BYTES) as spool:
        with ZipFile(spool, "w", ZIP_DEFLATED) as archive:
            sums = []
            for name, chunks in files.items():
                digest = sha256()
                with archive.open(name, "w", force_zip64=True) as member:
                    for chunk in chunks:
                        member.write(chunk)
                        digest.update(chunk)
                sums.append(f"{digest.hexdigest()}  {name}\n")
            archive.writestr("SHA256SUMS", "".join(sums))
        spool.seek(0)
        while chunk := spool.read(CHUNK_BYTES):
            yield chunk
