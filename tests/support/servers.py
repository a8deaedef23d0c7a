"""Servers of a test's own, on free loopback ports, which it may kill, freeze and start again."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url


def free_port():
    """Left in TIME_WAIT, so that a server may ask for it, but the system gives it to no other test for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return server.getsockname()[1]


def eventually(look, timeout=30):
    """What `look` returns, once that is true. It backs off, since looking takes time from what is awaited."""
    began = time.monotonic()
    while not (seen := look()):
        waited = time.monotonic() - began
        assert waited < timeout, f"still {seen!r} after {timeout} s"
        time.sleep(min(0.02 + waited / 10, 0.25))
    return seen


def children(pid):
    try:
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except OSError:
        return []


def family(pid):
    return [pid, *(member for child in children(pid) for member in family(child))]


def send(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def program(name, *folders):
    if not (path := shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))):
        pytest.skip(f"{name} is not installed.")
    return path


class Server:
    """As a context manager it is running, and afterwards leaves nothing behind."""

    ending = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tickwell-server-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def launch(self):
        """Starts it, without waiting for it to answer."""
        raise NotImplementedError

    def start(self):
        def is_up():
            if not self.process or self.process.poll() is not None:
                self.launch()  # the remains of the last one may have been in the way
            return self.answers()

        eventually(is_up, 300)  # on a machine under load, RabbitMQ can take minutes

    def stop(self, number=None):
        self.process.send_signal(number or self.ending)
        self.process.wait()

    def answers(self):
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", self.port)) == 0

    def spawn(self, *command, **options):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder, **options
            )


class Postgres(Server):
    ending = signal.SIGQUIT  # no checkpoint, so the next start recovers as from a crash

    def __init__(self, data=None):
        super().__init__()
        self.data = data
        self.url = f"postgresql://postgres@127.0.0.1:{self.port}/postgres"
        self.programs = Path(program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
        self.user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def prepare(self):
        self.data = self.data or self.folder / "data"
        self.data.mkdir()
        if self.user:
            shutil.chown(self.folder, self.user)
            shutil.chown(self.data, self.user)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--wal-segsize=1"]
        made = self.spawn(self.programs / "initdb", "--no-sync", *options, self.data, user=self.user)
        assert made.wait() == 0, (self.folder / "log").read_text()

    def launch(self):
        options = ["-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self.process = self.spawn(self.programs / "postgres", "-D", self.data, *options, user=self.user)

    def answers(self):
        try:
            psycopg.connect(self.url, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True


class PgBouncer(Server):
    """In transaction mode, before the server at `upstream`. It deals its sessions out in turn."""

    def __init__(self, upstream):
        super().__init__()
        self.program, self.upstream = program("pgbouncer", "/usr/sbin"), make_url(upstream)
        self.url = self.upstream.set(host="127.0.0.1", port=self.port).render_as_string(hide_password=False)

    def prepare(self):
        to = self.upstream
        server = f"host={to.host} port={to.port or 5432} user={to.username}"
        self.folder.chmod(0o755)
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = {server}{f' password={to.password}' if to.password else ''}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\nserver_round_robin = 1\n"
        )

    def launch(self):
        self.process = self.spawn(self.program, "pgbouncer.ini", user="nobody" if os.geteuid() == 0 else None)


class Redis(Server):
    """It keeps nothing on disk, so it starts again empty."""

    def __init__(self):
        super().__init__()
        self.program = program("redis-server")
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def launch(self):
        self.process = self.spawn(self.program, "--bind", "127.0.0.1", "--port", self.port, "--save", "")


class RabbitMQ(Server):
    """It gives a consumer one second to acknowledge a message, where the default is half an hour."""

    def __init__(self):
        super().__init__()
        # Debian's script on PATH would switch to the system's own node.
        self.program, self.epmd = program("rabbitmq-server", "/usr/lib/rabbitmq/bin"), program("epmd")
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}//"
        self.names = None

    def prepare(self):
        folder, names_port = self.folder, free_port()
        (folder / "rabbitmq.config").write_text("[{rabbit, [{consumer_timeout, 1000}, {channel_tick_interval, 500}]}].")
        self.names = self.spawn(self.epmd, "-address", "127.0.0.1", "-port", names_port)
        settings = {
            "NODENAME": f"tickwell{self.port}@localhost",
            "NODE_IP_ADDRESS": "127.0.0.1",
            "NODE_PORT": self.port,
            "DIST_PORT": free_port(),
            "MNESIA_BASE": folder / "data",
            "LOG_BASE": folder / "logs",
            "CONFIG_FILE": folder / "rabbitmq.config",
            "CONF_ENV_FILE": folder / "none",
            "ADVANCED_CONFIG_FILE": folder / "none.config",
            "ENABLED_PLUGINS_FILE": folder / "plugins",
            "ALLOW_INPUT": "true",  # with which the script becomes the server, and not its parent
            "SERVER_ADDITIONAL_ERL_ARGS": "-noinput -start_epmd false +S 1 +sbwt none +sbwtdcpu none +sbwtdio none "
            "-kernel inet_dist_use_interface {127,0,0,1}",
        }
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "ERL_EPMD_PORT": str(names_port)}
        self.environment |= {f"RABBITMQ_{name}": str(value) for name, value in settings.items()}

    def launch(self):
        self.process = self.spawn(self.program, env=self.environment)

    def __exit__(self, *_):
        if self.names:
            self.names.kill()
            self.names.wait()
        super().__exit__()


BROKERS = {"redis": Redis, "rabbitmq": RabbitMQ}
