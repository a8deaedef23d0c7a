"""The figures of a chaos run."""

from collections import Counter
from collections.abc import Iterable, Iterator

from benchmarks.chaos.checks import Item, Run, lost_its_process
from benchmarks.chaos.havoc import Havoc
from benchmarks.chaos.targets import KeyedTarget, Target


def of_faults(havoc: Havoc) -> Iterator[str]:
    yield f"Faults: {havoc.done.total():,}, of which {havoc.in_mid_delivery.total():,} in mid-delivery"
    for name, count in havoc.done.most_common():
        yield f"  {name}: {count:,}, {havoc.in_mid_delivery[name]:,}"


def of_runs(title: str, runs: Iterable[Run]) -> str:
    endings: Counter[str] = Counter()
    for run in runs:
        ending = "killed" if lost_its_process(run) else " ".join(filter(None, [run["status"], run["cause"]]))
        endings[ending] += run["covers"]
    return _listed(title, endings)


def of_target(target: Target, offered: int, items: list[Item]) -> Iterator[str]:
    """`items` are its failed records, once they have been settled."""
    is_keyed = isinstance(target, KeyedTarget)
    times = Counter(count for taken in target.taken.values() for count in taken.values())
    title = f"The target {'with' if is_keyed else 'without'} keys"
    yield f"{title}: {offered:,} records offered, {times[1]:,} taken once, {times.total() - times[1]:,} more often"
    if isinstance(target, KeyedTarget):
        yield f"  Calls repeated under a key that it had taken: {target.repeats:,}"
    yield _listed("  Calls that it mishandled", target.mishaps)
    answers = Counter(step["what"] for item in items for step in item["history"])
    yield f"  Unknowns: {answers['confirmed']:,} had arrived, and {answers['send_again']:,} had not"


def _listed(title: str, counts: Counter[str]) -> str:
    return f"{title}: {counts.total():,} ({', '.join(f'{name} {count:,}' for name, count in counts.most_common())})"
