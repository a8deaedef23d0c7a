"""The installation under trial: its services, and the faults that they can have."""

from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from subprocess import Popen

from benchmarks.chaos.disks import Disk
from benchmarks.chaos.faults import (
    BROKER,
    POSTGRESQL,
    Fault,
    Service,
    faults_inside,
    faults_of,
    full_disk,
    lost_fork_server,
)
from benchmarks.chaos.neighbours import RUN_MEMORY_MB
from runs.deliveries.models import Delivery
from runs.failed_records.models import FailedRecord
from tests.support.databases import Scratch
from tests.support.installation import Installation
from tests.support.servers import BROKERS, Postgres, Server

TABLES = {"log": Delivery._meta.db_table, "failed-records": FailedRecord._meta.db_table}


def assemble(options: Namespace, folder: Path, stack: ExitStack) -> tuple[Installation, list[Service], list[Fault]]:
    folder.chmod(0o711)  # PostgreSQL may run as another user
    disk = stack.enter_context(Disk(folder / "disk")) if options.full_disk else None
    data = (disk.path if disk else folder) / "data"
    settings = {"TICKWELL_LEASE_SECONDS": str(options.lease), "TICKWELL_RUN_MEMORY_MB": str(RUN_MEMORY_MB)}
    services = []
    if not options.embedded:
        database, broker = stack.enter_context(Postgres(data)), stack.enter_context(BROKERS[options.broker]())
        settings |= {"TICKWELL_DATABASE_URL": database.url, "TICKWELL_BROKER_URL": broker.url}
        services += [service_of(POSTGRESQL, database), service_of(BROKER, broker)]
    installation = Installation(data if options.embedded else folder / "home", **settings)
    installation.log = folder / "tickwell.log"
    stack.callback(installation.kill)
    installation.run("migrate")
    if options.disable:
        keep_empty(installation.database, TABLES[options.disable])

    def part(name: str, *arguments: object) -> Service:
        return Service(name, partial(installation.start, *arguments))

    if options.embedded:
        services.append(part("serve", "serve", "--port", installation.port))
    else:
        services.append(part("the web server", "web", "--port", installation.port))
        services += [part(f"a {name}", name) for name in ["scheduler", "worker"] * 2]
    faults = [fault for service in services for fault in faults_of(service)]
    faults.append(lost_fork_server(services[-1]))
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


def keep_empty(database: Scratch, table: str) -> None:
    """A trigger deletes each row as it is added, so the product needs no switch for this."""
    delete = f"delete from {table} where id = new.id;"
    trigger = f"create trigger keep_empty after insert on {table} for each row"
    if database.kind == "sqlite":
        database(f"{trigger} begin {delete} end")
    else:
        database(f"create function forget() returns trigger language plpgsql as 'begin {delete} return null; end'")
        database(f"{trigger} execute function forget()")
