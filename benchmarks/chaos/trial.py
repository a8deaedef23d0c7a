"""One chaos run: set up, wreak havoc, let it settle, check, report."""

import secrets
import shutil
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from random import Random
from threading import Timer

from benchmarks.chaos import checks, neighbours, payments, people, plans, report
from benchmarks.chaos.assembly import TABLES, assemble
from benchmarks.chaos.dependents import Dependents
from benchmarks.chaos.havoc import Havoc
from benchmarks.chaos.targets import KeyedTarget, Source, Target
from benchmarks.chaos.witness import Witness
from tests.support.feeds import Feed
from tests.support.servers import BROKERS, eventually

SETTLING_SECONDS = 300  # a limit, which only a run that is stuck reaches
MISHANDLED = ("127.0.0.1", "It is not known whether")  # a target failed it, as a run's reason would say


def options_from(arguments: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser("python -m benchmarks.chaos", description="Exits with 1 if a guarantee is broken.")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=900, help="about how long they are spread over")
    parser.add_argument("--schedules", type=int, default=200)
    parser.add_argument("--gap", type=float, default=8, help="the mean number of seconds between faults of services")
    parser.add_argument("--lease", type=float, default=6, help="TICKWELL_LEASE_SECONDS")
    parser.add_argument("--broker", choices=BROKERS, default="redis")
    parser.add_argument("--embedded", action="store_true", help="`serve` on SQLite, in place of separate parts")
    parser.add_argument("--full-disk", action="store_true", help="also fill the database's disk now and then")
    parser.add_argument("--disable", choices=TABLES, help="keep that table empty, to see the checks fail")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000))
    parser.add_argument("--keep", action="store_true", help="keep the log and the database even if all is well")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = options_from(arguments)
    folder = Path(tempfile.mkdtemp(prefix="tickwell-chaos-"))
    print(f"Seed {options.seed}. The log is {folder / 'tickwell.log'}, and is kept if anything goes wrong.", flush=True)
    with ExitStack() as stack:
        trial = Trial(options, folder, stack)
        trial.wreak_havoc()
        found = list(dict.fromkeys([*trial.check_payments(), *trial.check_runs()]))
        print("", *trial.figures(), sep="\n")
    print("\n".join(found) or "Nothing lost, nothing doubled, no state moved without success, nothing left live.")
    if not (found or options.keep):
        shutil.rmtree(folder)
    return 1 if found else 0


class Trial:
    def __init__(self, options: Namespace, folder: Path, stack: ExitStack) -> None:
        self.options, seed = options, options.seed
        self.witness = stack.enter_context(Witness(Random(f"{seed} witness"), min(150, options.seconds / 5)))
        self.source = stack.enter_context(Source())
        plain = stack.enter_context(Target(Random(f"{seed} plain")))
        keyed = stack.enter_context(KeyedTarget(Random(f"{seed} keyed")))
        self.targets = [plain, keyed]
        installation, services, faults = assemble(options, folder, stack)
        self.havoc = Havoc(services, faults, self.targets, seed, options.lease)
        eventually(lambda: self.havoc.tend(0.1) or installation.answers(), 120)
        self.api = api = installation.administrator()
        self.neighbours = stack.enter_context(neighbours.set_up(api, folder, crowd=options.schedules // 3))
        self.payers = payments.set_up(api, self.source, plain, keyed, Random(f"{seed} payers"))
        self.planned = plans.set_up(api, self.witness.url, options.schedules)
        self.dependents = Dependents(api, self.planned, folder, Random(f"{seed} dependents"))
        self.planned += self.dependents.plans
        self.paying_plans = [plans.Plan(payer.feed) for payer in self.payers]

    @cached_property
    def runs(self) -> dict[str, list[checks.Run]]:
        """By integration, once all is over."""
        return {each.feed.code: each.feed.runs() for each in [*self.planned, *self.paying_plans, *self.neighbours]}

    def wreak_havoc(self) -> None:
        options, scheduled = self.options, self.planned + self.paying_plans
        opens = plans.start(scheduled, options.seconds, Random(options.seed))
        self.havoc.tend(opens.timestamp() - time.time())
        arrival = Timer(min(options.seconds / 2, 240), self.dependents.write_file)
        arrival.daemon = True
        arrival.start()
        with people.at_work(self.planned, self.payers, self.neighbours, options.seed, options.lease):
            self.havoc.run(options.faults, options.seconds, options.gap)
        arrival.join()
        self.source.is_open, self.witness.longest_wait = False, 0
        for target in self.targets:
            target.is_mended = True
        self._until(lambda: not sum(neighbour.evict() for neighbour in self.neighbours))
        for plan in scheduled:
            self._until(plan.has_ended)
        self._until(self.dependents.release_the_stuck)

    def check_payments(self) -> Iterator[str]:
        """As the faults left them, and again when a person has settled whatever was listed."""
        self._until(self._has_caught_up)
        yield from self._check_records()
        self._until(self._has_settled)
        self._until(self._has_caught_up)
        yield from self._check_records()
        for payer in self.payers:
            yield from _of(payer.feed, (f"item {item['id']} is unsettled" for item in payer.items(checks.UNSETTLED)))

    def check_runs(self) -> Iterator[str]:
        for plan in self.planned:
            feed = plan.feed
            calls = [call for call in self.witness.calls if call.said["integration"] == feed.code]
            yield from _of(feed, checks.breaches(plan, self.runs[feed.code], feed.get("parameters"), calls))
        for plan in self.dependents.plans:
            yield from _of(plan.feed, self.dependents.breaches(plan, self.runs))
        for plan in self.paying_plans:
            yield from _of(plan.feed, checks.each_due_time_once(plan, self.runs[plan.feed.code]))
            yield from _of(plan.feed, checks.fails_only_for(self.runs[plan.feed.code], *MISHANDLED))
        for neighbour in self.neighbours:
            yield from _of(neighbour.feed, checks.fails_only_for(self.runs[neighbour.feed.code], neighbour.failure))
        every_run = [run for runs in self.runs.values() for run in runs]
        yield from checks.kills_end_one_run_each(every_run, self.havoc.children_killed)

    def figures(self) -> Iterator[str]:
        yield from report.of_faults(self.havoc)
        runs = [run for plan in self.planned + self.paying_plans for run in self.runs[plan.feed.code]]
        yield report.of_runs("Due times", (run for run in runs if run["trigger"] == "schedule"))
        yield report.of_runs("Submitted runs and retries", (run for run in runs if run["trigger"] != "schedule"))
        waited = [run for run in runs if run["waited_until"]]
        yield report.of_runs("Runs that waited, and were not released", (run for run in waited if not run["release"]))
        for neighbour in self.neighbours:
            yield report.of_runs(f"Runs of the neighbour {neighbour.feed.code}", self.runs[neighbour.feed.code])
        for target in self.targets:
            payers = [payer for payer in self.payers if payer.target is target]
            offered = sum(self.source.offered[payer.feed.code] for payer in payers)
            yield from report.of_target(target, offered, [item for payer in payers for item in payer.items()])

    def _check_records(self) -> Iterator[str]:
        for payer in self.payers:
            offered, taken = self.source.offered[payer.feed.code], payer.target.taken[payer.feed.code]
            found = checks.each_record_once(offered, taken, payer.items(), has_keys=payer.has_keys)
            yield from _of(payer.feed, found)

    def _until(self, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + SETTLING_SECONDS
        while time.monotonic() < deadline:
            with suppress(*people.UNANSWERED):
                if is_done():
                    return
            self.havoc.tend(0.3)

    def _is_quiet(self) -> bool:
        """Each is asked twice, because a run can change its status between two questions."""
        return not any(self.api.get(f"/runs?status={status}&limit=1")["items"] for status in checks.LIVE * 2)

    def _has_caught_up(self) -> bool:
        """Whether each payer's last run read its source and succeeded. It submits those that are behind."""
        if not self._is_quiet():
            return False
        behind = [payer for payer in self.payers if not payer.has_caught_up()]
        for payer in behind:
            payer.last_word = payer.feed.submit()
        return not behind

    def _has_settled(self) -> bool:
        if not self._is_quiet():
            return False
        unsettled = [(payer, items) for payer in self.payers if (items := payer.items(checks.UNSETTLED))]
        for payer, items in unsettled:
            payer.last_word = 0
            payer.settle(items)
        return not unsettled


def _of(feed: Feed, found: Iterable[str]) -> Iterator[str]:
    return (f"{feed.code}: {each}" for each in found)
