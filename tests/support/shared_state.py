"""What a connection's runs share, with no database."""

import time
from threading import Lock

from console.flows.shared_state import Stored


class FakeSharedState:
    def __init__(self):
        self.texts, self.ahead = {}, 0  # `ahead` moves its clock on
        self._lock = Lock()

    def read(self, name):
        return Stored(*self.texts.get(name, ("", 0)), time.monotonic() + self.ahead)

    def replace(self, name, version, text):
        with self._lock:
            if is_unchanged := self.read(name).version == version:
                self.texts[name] = text, version + 1
            return is_unchanged
