"""Runs a `tickwell` command in a fork of a process that has Tickwell loaded, which spares a second of imports."""

import multiprocessing
import os
import subprocess

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.support.preloaded"])


class Fork:
    """The part of `subprocess.Popen` that tests use. Its output is appended to the two files."""

    def __init__(self, arguments, environment, folder, stdout, stderr):
        self.args = list(map(str, arguments))
        self._process = FORKS.Process(target=_run, args=[self.args, environment, folder, stdout, stderr], daemon=True)
        self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if (code := self.poll()) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return code


def _run(*arguments):
    from tests.support import preloaded

    preloaded.run(*arguments)
