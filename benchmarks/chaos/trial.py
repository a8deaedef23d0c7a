"""One chaos run: set up, wreak havoc, let it settle, check, report."""

import secrets
import shutil
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from random import Random
from subprocess import Popen
from threading import Event, Thread

import httpx2

from benchmarks.chaos import checks, plans
from benchmarks.chaos.disks import Disk
from benchmarks.chaos.faults import Fault, Havoc, Service, faults_inside, faults_of, full_disk
from benchmarks.chaos.plans import Plan
from benchmarks.chaos.witness import Witness
from tests.support.clients import Api
from tests.support.installation import Installation
from tests.support.servers import BROKERS, Postgres, Server, eventually

SETTLING_SECONDS = 300  # a limit, which only a run that is stuck reaches
UNANSWERED = (httpx2.TransportError, AssertionError)


def options_from(arguments: Sequence[str] | None) -> Namespace:
    parser = ArgumentParser("python -m benchmarks.chaos", description="Exits with 1 if a guarantee is broken.")
    parser.add_argument("--seconds", type=int, default=1200, help="how long faults go on for")
    parser.add_argument("--schedules", type=int, default=200)
    parser.add_argument("--gap", type=float, default=8, help="the mean number of seconds between faults")
    parser.add_argument("--lease", type=float, default=6, help="TICKWELL_LEASE_SECONDS")
    parser.add_argument("--broker", choices=BROKERS, default="redis")
    parser.add_argument("--embedded", action="store_true", help="`serve` on SQLite, in place of separate parts")
    parser.add_argument("--full-disk", action="store_true", help="also fill the database's disk now and then")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000))
    parser.add_argument("--keep", action="store_true", help="keep the log and the database even if all is well")
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = options_from(arguments)
    folder = Path(tempfile.mkdtemp(prefix="tickwell-chaos-"))
    print(f"Seed {options.seed}. The log is {folder / 'tickwell.log'}, and is kept if anything goes wrong.", flush=True)
    with ExitStack() as stack:
        longest_wait = min(150, options.seconds / 5)
        witness = stack.enter_context(Witness(Random(f"{options.seed} witness"), longest_wait))
        installation, services, faults = assemble(options, folder, stack)
        havoc = Havoc(services, faults, Random(f"{options.seed} faults"), options.lease)
        eventually(lambda: havoc.tend(0.1) or installation.answers(), 120)
        api = installation.administrator()
        planned, opens = plans.set_up(api, witness.url, options.schedules, options.seconds, Random(options.seed))
        havoc.tend(opens.timestamp() - time.time())
        with submitting(planned, Random(f"{options.seed} people")):
            havoc.run(options.seconds, options.gap)
        deadline = time.monotonic() + SETTLING_SECONDS
        while not is_settled(api, planned) and time.monotonic() < deadline:
            havoc.tend(1)
        is_sound = report(planned, witness, havoc)
    if is_sound and not options.keep:
        shutil.rmtree(folder)
    return 0 if is_sound else 1


def assemble(options: Namespace, folder: Path, stack: ExitStack) -> tuple[Installation, list[Service], list[Fault]]:
    folder.chmod(0o711)  # PostgreSQL may run as another user
    disk = stack.enter_context(Disk(folder / "disk")) if options.full_disk else None
    data = (disk.path if disk else folder) / "data"
    settings = {"TICKWELL_LEASE_SECONDS": str(options.lease)}
    services = []
    if not options.embedded:
        database, broker = stack.enter_context(Postgres(data)), stack.enter_context(BROKERS[options.broker]())
        settings |= {"TICKWELL_DATABASE_URL": database.url, "TICKWELL_BROKER_URL": broker.url}
        services += [service_of("PostgreSQL", database), service_of("the broker", broker)]
    installation = Installation(data if options.embedded else folder / "home", **settings)
    installation.log = folder / "tickwell.log"
    stack.callback(installation.kill)
    installation.run("migrate")

    def part(name: str, *arguments: object) -> Service:
        return Service(name, partial(installation.start, *arguments))

    if options.embedded:
        services.append(part("serve", "serve", "--port", installation.port))
    else:
        services.append(part("the web server", "web", "--port", installation.port))
        services += [part(f"a {name}", name) for name in ["scheduler", "worker"] * 2]
    faults = [fault for service in services for fault in faults_of(service)]
    if options.embedded:
        faults += faults_inside(services[0], "engine") + faults_inside(services[0], "web")
    if disk:
        print(f"The disk that fills is {disk}.")
        faults += [full_disk(disk, services[0])] * (len(faults) // 3)
    return installation, services, faults


def service_of(name: str, server: Server) -> Service:
    def launch() -> Popen[bytes]:
        server.launch()
        return server.process

    return Service(name, launch, server.process)


@contextmanager
def submitting(planned: list[Plan], random: Random) -> Iterator[None]:
    """People press Submit Now meanwhile, on a tenth of the integrations, so that those have runs in line."""
    done = Event()

    def press() -> None:
        while not done.wait(0.5):
            plan = random.choice(planned[::10])
            with suppress(*UNANSWERED):
                plan.submitted.append(plan.feed.submit())

    thread = Thread(target=press, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
    thread.join()


def is_settled(api: Api, planned: list[Plan]) -> bool:
    def is_quiet() -> bool:
        return not any(api.get(f"/runs?status={status}&limit=1")["items"] for status in checks.LIVE)

    with suppress(*UNANSWERED):
        # Asked twice, because a run can change its status between two questions.
        return is_quiet() and all(plan.feed.get("schedule")["state"] == "ended" for plan in planned) and is_quiet()
    return False


def report(planned: list[Plan], witness: Witness, havoc: Havoc) -> bool:
    found, endings = [], Counter()
    for plan in planned:
        runs = plan.feed.runs()
        calls = [call for call in witness.calls if call.said["integration"] == plan.feed.code]
        found += [f"{plan.feed.code}: {it}" for it in checks.breaches(plan, runs, plan.feed.get("parameters"), calls)]
        for run in runs:
            kind = "Due times" if run["trigger"] == "schedule" else "Submitted runs and retries"
            endings[kind, " ".join(filter(None, [run["status"], run["cause"]]))] += run["covers"]
    print(f"\nFaults: {havoc.done.total()} ({_listed(havoc.done)})")
    print(f"Planned: {sum(len(plan.due) for plan in planned):,} due times of {len(planned)} schedules")
    for kind in sorted({kind for kind, _ in endings}):
        counts = Counter({ending: count for (of, ending), count in endings.items() if of == kind})
        print(f"{kind}: {counts.total():,} ({_listed(counts)})")
    print(f"Calls witnessed: {len(witness.calls):,}")
    print("\n".join(found) or "Nothing lost, nothing doubled, no state moved without success, nothing left live.")
    return not found


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
