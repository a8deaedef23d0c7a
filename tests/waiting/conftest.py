import pytest

from tests.waiting.office import Office


@pytest.fixture
def office(engine, api, tmp_path):
    return Office(api, engine, tmp_path)
