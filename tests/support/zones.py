"""Runs a test as if on machines in other time zones."""

import time

import pytest


@pytest.fixture(params=["UTC", "Pacific/Auckland"])
def process_zone(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()
