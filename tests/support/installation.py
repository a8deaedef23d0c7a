"""A whole Tickwell in processes of its own, driven as its users drive it."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2

from tests.support.clients import PASSWORD, Api

MANAGE = [sys.executable, str(Path(__file__).parents[2] / "manage.py")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(look, timeout=30):
    """What `look` returns, once that is true."""
    deadline = time.monotonic() + timeout
    while not (seen := look()):
        assert time.monotonic() < deadline, f"still {seen!r} after {timeout} s"
        time.sleep(0.05)
    return seen


class LiveApi(Api):
    def __init__(self, url, token):
        self.client = httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30
        )

    def send(self, method, path, content):
        response = self.client.request(method, path, content=content)
        return response.status_code, response.content


class Installation:
    def __init__(self, home, command=MANAGE, **environment):
        self.home = home
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = home.with_suffix(".log")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("TICKWELL_")}
        self.environment |= {"TICKWELL_HOME": str(home), **environment}
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()
        if self.log.exists():
            print(self.log.read_text())  # pytest shows this when the test has failed

    def run(self, *arguments, stdin="", check=True):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, input=stdin, capture_output=True, text=True, cwd=self.home.parent
        )
        assert not (check and done.returncode), done.stderr
        return done

    def start(self, *arguments):
        with self.log.open("a") as log:
            command = [*self.command, *map(str, arguments)]
            process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log, cwd=self.home.parent)
        self.processes.append(process)
        return process

    def serve(self, part="serve"):
        process = self.start(part, "--port", self.port)
        eventually(lambda: self.answers() or process.poll() is not None, 60)
        assert process.poll() is None, self.log.read_text()
        return process

    def answers(self):
        try:
            return httpx2.get(f"{self.url}/healthz", trust_env=False).is_success
        except httpx2.TransportError:
            return False

    def administrator(self):
        """Adds `ada`, and returns the API as her."""
        self.run("adduser", "ada", "--role", "ServiceAdministrator", "--password-stdin", stdin=PASSWORD)
        return LiveApi(self.url, self.run("token", "ada").stdout.strip())
