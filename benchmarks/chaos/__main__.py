import os
import signal
import sys
from importlib import import_module

import django

# The support that it shares with the tests imports models. The installation under trial has settings of its own.
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it thaws and ends what it started
sys.exit(import_module("benchmarks.chaos.trial").main())
