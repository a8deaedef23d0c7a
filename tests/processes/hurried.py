"""The `tickwell` command, with a wall clock that jumps a minute ahead at each SIGUSR1."""

import signal
import time

import time_machine

from console.__main__ import main

if __name__ == "__main__":
    with time_machine.travel(time.time()) as clock:
        time.time()  # which sets it ticking
        signal.signal(signal.SIGUSR1, lambda *_: clock.shift(60))
        main()
