"""The `tickwell` command, on a machine where a minute passes at each SIGUSR1."""

import os
import signal
import time

import django
import time_machine

from console.__main__ import main

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "console.settings"
    django.setup()
    from runs.runtimes import clock

    with time_machine.travel(time.time()) as traveller:
        time.time()  # which sets it ticking
        clock.uptime = time.time
        signal.signal(signal.SIGUSR1, lambda *_: traveller.shift(60))
        main()
