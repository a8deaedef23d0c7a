"""A whole Tickwell in processes of its own, driven as its users drive it."""

import atexit
import os
import re
import secrets
import shutil
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

import httpx2
import sqlalchemy
from django.contrib.auth.hashers import PBKDF2PasswordHasher

from console.accounts.models import Token, User
from console.accounts.roles import Role
from console.audit import trail
from console.common import exactjson
from console.fields import JSONTextField
from tests.support.clients import PASSWORD, Api
from tests.support.databases import Scratch, scratch_database
from tests.support.forks import Fork
from tests.support.servers import eventually, free_port

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]
# The server at TEST_DATABASE_URL, if that is set. The database that it names need not exist.
POSTGRES = re.sub(r"^\w+(://[^/]*)/[^?]*", r"postgresql\1/postgres", os.environ.get("TEST_DATABASE_URL", ""))
LISTENING = "Tickwell is running at"


def http_client(**options):
    """For plain HTTP. It trusts no certificate, since reading the system's takes longer than most tests."""
    return httpx2.Client(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), trust_env=False, timeout=30, **options)


class LiveApi(Api):
    def __init__(self, url, token):
        self.client = http_client(base_url=url, headers={"Authorization": f"Bearer {token}"})

    def send(self, method, path, content):
        response = self.client.request(method, path, content=content)
        return response.status_code, response.content


class Installation:
    """Its home does not exist yet. `migrated` gives one that starts sooner."""

    def __init__(self, home, command=MANAGE, **environment):
        self.home = home
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = home.with_suffix(".log")
        dropped = ("TICKWELL_", "PYTHONDONTWRITEBYTECODE")  # the second would have each process compile the source
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        self.environment |= {"TICKWELL_HOME": str(home), **environment}
        self.processes = []
        self.client = http_client()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        if self.log.exists():
            print(self.log.read_text())  # pytest shows this when the test has failed

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def run(self, *arguments, check=True):
        with tempfile.TemporaryDirectory() as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            self.processes.append(process := self.launch(arguments, self.environment, stdout, stderr))
            done = subprocess.CompletedProcess(arguments, process.wait(), stdout.read_text(), stderr.read_text())
        self.processes.remove(process)
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, *arguments, **environment):
        self.processes.append(process := self.launch(arguments, self.environment | environment, self.log, self.log))
        return process

    def launch(self, arguments, environment, stdout, stderr):
        command = [*self.command, *map(str, arguments)]
        with stdout.open("a") as out, stderr.open("a") as errors:
            return subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, cwd=self.home.parent
            )

    def serve(self, part="serve"):
        """Waits until it says that it has the port. An answer alone could be another installation's."""
        self.log.touch()
        earlier = self.log.read_text().count(LISTENING)
        process = self.start(part, "--port", self.port)
        eventually(lambda: self.log.read_text().count(LISTENING) > earlier or process.poll() is not None, 300)
        assert process.poll() is None, self.log.read_text()
        eventually(self.answers)
        return process

    def answers(self):
        try:
            return self.client.get(f"{self.url}/healthz").is_success
        except httpx2.TransportError:
            return False

    @property
    def database(self):
        """Call it to run SQL, past Tickwell."""
        if url := self.environment.get("TICKWELL_DATABASE_URL"):
            return Scratch("postgresql", url)
        return Scratch("sqlite", f"sqlite:///{self.home / 'tickwell.sqlite3'}")

    def administrator(self):
        """Adds `ada`, and returns the API as her. She goes straight into the tables, which spares two processes."""
        if not (self.home / "tickwell.sqlite3").exists() and self.database.kind == "sqlite":
            self.run("migrate")
        password, token = PBKDF2PasswordHasher().encode(PASSWORD, "salt" * 6, iterations=1), secrets.token_hex()
        ada = self._insert(User(username="ada", roles=[Role.ADMINISTRATOR], password=password))
        self._insert(Token(user_id=ada, name="tests", digest=sha256(token.encode()).hexdigest()))
        added = {"roles": [Role.ADMINISTRATOR], "locked": False, "name": ""}
        self._insert(trail.event(trail.COMMAND_LINE, "user.add", "ada", after=added))  # or Verify would find her out
        self._insert(trail.event(trail.COMMAND_LINE, "token.issue", "ada", after={"name": "tests"}))
        return LiveApi(self.url, token)

    @contextmanager
    def signed_in(self, name="ada", password=PASSWORD):
        with http_client(base_url=self.url) as browser:
            token = browser.get("/sign-in/").cookies["tickwell_csrf"]
            browser.post("/sign-in/", data={"username": name, "password": password, "csrfmiddlewaretoken": token})
            yield browser

    def _insert(self, row):
        values = {}
        for field in row._meta.concrete_fields:
            if not field.primary_key:
                value = getattr(row, field.attname)
                values[field.column] = exactjson.encode(value).decode() if isinstance(field, JSONTextField) else value
        table = sqlalchemy.table(row._meta.db_table, *map(sqlalchemy.column, ["id", *values]))
        typed = {column: sqlalchemy.literal(value) for column, value in values.items()}
        with self.database.engine.connect() as connection:
            return connection.execute(table.insert().values(typed).returning(table.c.id)).scalar()


class Forked(Installation):
    """Its commands start at once, as forks. Not for a test of start-up, or of what `serve` leaves behind."""

    def launch(self, arguments, environment, stdout, stderr):
        stdout.touch()
        stderr.touch()
        return Fork(arguments, environment, self.home.parent, stdout, stderr)


@contextmanager
def migrated(home, kind=Installation, *, embedded=not POSTGRES, **options):
    """An installation with its tables and no user, on a scratch PostgreSQL database if TEST_DATABASE_URL is set."""
    template = _template(embedded)
    with ExitStack() as stack:
        home.mkdir(mode=0o700)
        if embedded:
            shutil.copy(template.home / "tickwell.sqlite3", home)
        else:
            database = stack.enter_context(scratch_database("postgresql", None, POSTGRES, like=template.database))
            options["TICKWELL_DATABASE_URL"] = database.url
        yield stack.enter_context(kind(home, **options))


@cache
def _template(embedded):
    stack = ExitStack()
    atexit.register(stack.close)
    template = Forked(Path(stack.enter_context(tempfile.TemporaryDirectory()), "home"))
    if not embedded:
        database = stack.enter_context(scratch_database("postgresql", None, POSTGRES))
        template.environment["TICKWELL_DATABASE_URL"] = database.url
    template.run("migrate")
    return template
