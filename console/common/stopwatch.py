import time


class Stopwatch:
    """Uses two clocks: the monotonic one stands still while a machine sleeps, and the wall clock can be set back."""

    def __init__(self) -> None:
        self.started = time.monotonic(), time.time()

    def seconds(self) -> float:
        return max(time.monotonic() - self.started[0], time.time() - self.started[1])
