"""What expressions and formulas compile to: closures that each give a column for a frame, and ways to join them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from console.flows.errors import RecordError
from console.flows.expressions import decimal_marks, watermarks
from console.flows.expressions.access import Frame
from console.flows.expressions.durations import Duration, not_a_value
from console.flows.expressions.limits import bounded
from console.flows.expressions.notes import Notes, Path
from console.flows.expressions.watermarks import OWN_NAMES
from console.flows.records.batches import Column
from console.flows.records.files import File
from console.flows.records.values import as_text, typed, types_in


class Code(NamedTuple):
    evaluate: Callable[[Frame], Column]
    per_record: bool = False


def constant(value: Any) -> Code:
    return Code(lambda frame: [value] * frame.size)


def combined(work: Callable[..., Column], *parts: Code) -> Code:
    """Code that hands its parts' columns to `work`."""
    per_record = any(part.per_record for part in parts)
    evaluators = [once_per_batch(part) if per_record else part.evaluate for part in parts]
    return Code(lambda frame: work(*[evaluate(frame) for evaluate in evaluators]), per_record)


def once_per_batch(code: Code) -> Callable[[Frame], Column]:
    """What is the same for all records is worked out once for a batch, and no record is to blame if it fails."""
    if code.per_record:
        return code.evaluate

    def evaluate(frame: Frame) -> Column:
        try:
            value = code.evaluate(Frame(frame.names))[0]
        except RecordError as error:
            raise error.as_step_error() from None
        return [value] if frame.size == 1 else typed([value] * frame.size, {type(value)})

    return evaluate


def in_frame(work: Callable[[Frame, Column], Column], code: Code) -> Code:
    return Code(lambda frame: work(frame, code.evaluate(frame)), code.per_record)


def by_decimal_mark(code: Code, paths: Sequence[Path], hint: str, beside: Sequence[Path] = (), **how: Any) -> Code:
    """For a value that is made from those names, and is about to be read as a number with no mark named."""
    if not code.per_record and any(path[0] == "row" for path in beside):
        code = Code(once_per_batch(code), per_record=True)
    return in_frame(partial(decimal_marks.respelt, paths=paths, hint=hint, beside=beside, **how), code)


def in_no_named_zone(
    notes: Notes,
    paths: Sequence[Path],
    write: Callable[..., Column],
    parts: Sequence[Code],
    is_sizing: bool,
    strftime: Callable[[Any], Any] = lambda format: format,
) -> Code:
    """A use of `format` or TEXT that the rule for watermarks applies to. `parts` begin with the time and the format."""
    is_own = bool(paths) and all(path[0] in OWN_NAMES for path in paths)
    arguments = combined(lambda *columns: columns, *parts)

    def evaluate(frame: Frame) -> Column:
        columns = arguments.evaluate(frame)
        watermarks.check(frame, columns[0], map(strftime, columns[1]), compared=is_own and is_sizing)
        return write(*columns)

    if is_own:
        notes.clocks.append(evaluate)
    return Code(evaluate, arguments.per_record)


def storable(code: Code, *, keeps_files: bool = False) -> Code:
    """A record can't hold a file, so it gets the file's text."""

    def check(values: Column) -> Column:
        if Duration in (types := types_in(values)):
            raise not_a_value()
        if File in types and not keeps_files:
            return bounded(as_text(value) if type(value) is File else value for value in values)
        return values if len(values) == 1 else typed(values, types)

    return combined(check, code)


def listed(items: Sequence[Code]) -> Code:
    if not items:
        return constant([])
    return combined(lambda *columns: list(map(list, zip(*columns, strict=True))), *items)


def named(fields: Sequence[str], values: Sequence[Code]) -> Code:
    return combined(lambda rows: [dict(zip(fields, row, strict=True)) for row in rows], listed(values))


def chosen(test: Code, then: Code | None, otherwise: Code | None, holds: Callable[[Column], Column]) -> Code:
    """Each branch sees only the records that take it. A branch of None keeps the tested value."""
    per_record = any(code and code.per_record for code in (test, then, otherwise))
    tested, *branches = (
        code and (once_per_batch(code) if per_record else code.evaluate) for code in (test, then, otherwise)
    )
    assert tested

    def evaluate(frame: Frame) -> Column:
        results = list(tested(frame))
        answers = holds(results)
        for branch, wanted in zip(branches, (True, False), strict=True):
            if branch and (indexes := [at for at, answer in enumerate(answers) if answer is wanted]):
                for at, value in zip(indexes, branch(frame.take(indexes)), strict=True):
                    results[at] = value
        return results

    return Code(evaluate, per_record)


def mixes_own_and_record_times(left: Sequence[Path], right: Sequence[Path]) -> bool:
    """Whether one of the run's own times may meet a time from a record, as a watermark does."""
    ours, theirs = {path[0] for path in left}, {path[0] for path in right}
    return any(one and one <= OWN_NAMES and other - OWN_NAMES for one, other in [(ours, theirs), (theirs, ours)])
