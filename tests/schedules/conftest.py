import pytest

from tests.support.feeds import Feed


@pytest.fixture
def feed(api, engine):
    return Feed(api)
