"""Sends spoilt requests, each to the same installation, and notes every one that Tickwell breaks on."""

import math
import os
import re
import signal
import traceback
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from random import Random
from urllib.parse import quote, urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction

from console.common import exactjson
from tests.bad_input import junk
from tests.support.clients import HTMX

# To search further: BAD_INPUT_EFFORT=20 BAD_INPUT_SEED=2 pytest tests/bad_input
EFFORT = float(os.environ.get("BAD_INPUT_EFFORT", "1"))
SEED = os.environ.get("BAD_INPUT_SEED", "1")

# These open a connection, and have tests of their own against servers.
CONNECTS = re.compile(r"/(test|try|query)/?$")


@dataclass(frozen=True)
class Call:
    method: str
    route: str  # with {name} for each of `parts`
    parts: dict
    query: dict = field(default_factory=dict)
    form: dict = field(default_factory=dict)
    body: object = None
    files: dict = field(default_factory=dict)

    @property
    def is_api(self):
        return self.route.startswith("/api/")

    @property
    def address(self):
        path = self.route.format_map({name: quote(str(part), safe="") for name, part in self.parts.items()})
        return f"{path}?{urlencode(self.query, doseq=True)}"

    def size(self):
        return len(self.parts) + len(self.query) + len(self.form) + 10 * len(self.files) + str(self.body).count(":")

    def spoilt(self, random):
        weights = {
            "parts": len(self.parts) / 2,
            "query": len(self.query),
            "form": 2 * len(self.form),
            "files": 20 * len(self.files),
            "body": 0 if self.body is None else 2 * self.size() + 2,
            "method": 0.2,
        }
        [where] = random.choices(list(weights), list(weights.values()))
        sound = getattr(self, where)
        match where:
            case "parts":
                name = random.choice(list(sound))
                bad = sound | {name: junk.text_like(sound[name], random)}
            case "query" | "form":
                bad = junk.spoilt_fields(sound, random)
            case "files":
                bad = {name: junk.spoilt_file(document, random) for name, document in sound.items()}
            case "body":
                bad = random.choice(junk.BODIES) if random.random() < 0.05 else junk.spoilt_document(sound, random)
            case "method":
                bad = random.choice(["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
        return replace(self, **{where: bad})


class Trials:
    def __init__(self, api, pages):
        self.api, self.pages, self.faults, self.accepted = api.client, pages, {}, set()

    def send(self, call):
        if call.is_api:
            body = call.body if isinstance(call.body, bytes) else exactjson.encode(call.body)
            return self.api.generic(call.method, call.address, b"" if call.body is None else body, "application/json")
        if call.method == "POST" and call.files:
            files = {name: SimpleUploadedFile("給与.yaml", junk.as_file(sent)) for name, sent in call.files.items()}
            return self.pages.post(call.address, call.form | files, headers=HTMX)
        form = urlencode(call.form, doseq=True)
        return self.pages.generic(call.method, call.address, form, "application/x-www-form-urlencoded", headers=HTMX)

    def check(self, call, after=None):
        """The response, unless it is a fault."""
        try:
            with transaction.atomic(), _patience():
                response = self.send(call)
                content = response.getvalue()
            assert response.status_code < 500
            if call.is_api and response.status_code >= 400:
                assert response["Content-Type"] == "application/json", response.status_code
                assert set(exactjson.decode(content)) == {"detail", "errors"}
        except Exception as error:
            ours = [
                frame
                for frame in traceback.extract_tb(error.__traceback__)
                if "site-packages" not in frame.filename and frame.name not in ("give_up", "watch")
            ]
            cause = f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
            story = f"{str(error)[:200]}\n  {_brief(call)}" + (f"\n  after {_brief(after)}" if after else "")
            self.faults.setdefault(cause, story)
            return None
        return response

    @contextmanager
    def undone(self):
        cookies = deepcopy(self.pages.cookies)
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
        self.pages.cookies = cookies

    def spoil(self, sound, readers, share=1):
        """Tries bad forms of a call. What it accepts must then show on the pages and replies that `readers` gives."""
        random = Random(f"{SEED} {sound.method} {sound.route} {list(sound.form)} {list(sound.query)}")
        count = math.ceil(EFFORT * share * min(1 + sound.size(), 25))
        for call in [sound, *(sound.spoilt(random) for _ in range(count))]:
            with self.undone(), _watching_writes() as writes:
                response = self.check(call)
                if response and response.status_code < 400 and writes:
                    self.accepted.add(sound.route)
                    if call is not sound:
                        for reader in readers(call, random):
                            self.check(reader, after=call)

    def report(self):
        return "\n".join(f"{cause}: {story}" for cause, story in self.faults.items())


@contextmanager
def _watching_writes():
    writes = []

    def watch(execute, sql, *rest):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            writes.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(watch):
        yield writes


@contextmanager
def _patience(seconds=10):
    """Ends a request that would never end. Only this process's own work counts, so a busy machine doesn't matter."""

    def give_up(*_):
        raise TimeoutError(f"Still working after {seconds} s.")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _brief(call):
    text = f"{call.method} {call.address} {call.form or call.files or call.body or ''}"
    return re.sub(r"(.{1,12}?)\1{8,}", r"\1\1…", text[:200_000])[:900]
