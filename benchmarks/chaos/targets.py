"""Web services that count each payment they take, and the source that the payments come from."""

from collections import Counter, defaultdict
from random import Random
from threading import Lock
from urllib.parse import urlsplit

from benchmarks.chaos.processes import connected
from tests.support.web import HANG_UP, Answer, Raw, Request, WebServer

KEY_HEADER = "Idempotency-Key"
NEW_PAYMENTS = 6  # at each reading
TAKEN = Answer({}, 201)


class Source(WebServer):
    """Each integration's payments are numbered from 1, and more come until it closes."""

    def __init__(self) -> None:
        super().__init__()
        self.offered: Counter[str] = Counter()
        self.is_open = True

    def answer(self, request: Request) -> Answer:
        code, after = request.path.strip("/"), int(request.query.get("after", 0))
        with self._lock:
            self.offered[code] += NEW_PAYMENTS * self.is_open
            return Answer([{"number": number + 1} for number in range(after, self.offered[code])])


class Target(WebServer):
    """Takes whatever it is sent, however often. It is slow, and until it `is_mended` it mishandles some calls."""

    def __init__(self, random: Random) -> None:
        super().__init__()
        self.random = random
        self.taken: dict[str, Counter[int]] = defaultdict(Counter)  # by integration and number
        self.callers: set[int] = set()  # the ports that are waiting for an answer
        self.mishaps: Counter[str] = Counter()
        self.is_mended = False
        self._noting = Lock()

    def answer(self, request: Request) -> Answer | Raw:
        if len(request.body) < int(request.headers["Content-Length"]):
            return HANG_UP  # its sender was killed between the headers and the body
        with self._noting:
            takes, answer = self._decide()
            delay = self.random.choices([0.005, 1.5], [30, 70])[0] * self.random.random()
            if takes:
                self._take(request)
            self.callers.add(request.port)
        self.closing.wait(0 if self.is_mended else delay)
        self.callers.discard(request.port)
        return answer

    def _decide(self) -> tuple[bool, Answer | Raw]:
        if self.is_mended or self.random.random() > 0.03:
            return True, TAKEN
        name, decision = self.random.choice(list(self._possible_mishaps().items()))
        self.mishaps[name] += 1
        return decision

    def _possible_mishaps(self) -> dict[str, tuple[bool, Answer | Raw]]:
        return {
            "took it and hung up": (True, HANG_UP),
            "took it and said 500": (True, Answer({}, 500)),
            "hung up": (False, HANG_UP),
            "said 500": (False, Answer({}, 500)),
            "said 429": (False, Answer({}, 429, {"Retry-After": "1"})),
            "said 400": (False, Answer({}, 400)),
        }

    def _take(self, request: Request) -> None:
        payments = request.json if isinstance(request.json, list) else [request.json]
        self.taken[request.path.strip("/")].update(payment["number"] for payment in payments)


class KeyedTarget(Target):
    """Takes one call for each idempotency key, and answers 409 to a repeat while that is in progress."""

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.repeats = 0
        self._keys: set[str] = set()
        self._in_progress: set[str] = set()

    def answer(self, request: Request) -> Answer | Raw:
        key = request.headers[KEY_HEADER]
        with self._noting:
            self.repeats += key in self._keys
            if key in self._in_progress:
                return Answer({"error": "A request with this key is in progress."}, 409)
            self._in_progress.add(key)
        try:
            return super().answer(request)
        finally:
            self._in_progress.discard(key)

    def _possible_mishaps(self) -> dict[str, tuple[bool, Answer | Raw]]:
        """It refuses nothing for good, since a refused repeat would rightly be left to a person."""
        return {name: each for name, each in super()._possible_mishaps().items() if name != "said 400"}

    def _take(self, request: Request) -> None:
        if (key := request.headers[KEY_HEADER]) not in self._keys:
            self._keys.add(key)
            super()._take(request)


def in_mid_call(pids: list[int], targets: list[Target]) -> list[int]:
    """The processes whose call a target has received, and has not yet answered."""
    return connected(pids, set().union(*(target.callers for target in targets)))


def with_open_connection(pids: list[int], targets: list[Target]) -> list[int]:
    return connected(pids, {urlsplit(target.url).port for target in targets})
