import pytest

from console.accounts.roles import Role
from tests.support.clients import Api, add_user

COLUMNS = [{"name": "Code", "type": "text"}, {"name": "Name", "type": "text"}, {"name": "Rate", "type": "number"}]
ROWS = [
    {"Code": "DE", "Name": "Germany", "Rate": 19},
    {"Code": "007", "Name": "Österreich", "Rate": None},
    {"Code": "FR", "Name": "France", "Rate": 20},
]
COUNTRIES = {"name": "Countries", "columns": COLUMNS, "key": ["Code"], "rows": ROWS}
PATH = "/tables/countries"


@pytest.fixture
def countries(api):
    return api.put(PATH, COUNTRIES)


@pytest.fixture
def clerk(db):
    return add_user("cleo", Role.USER)


@pytest.fixture
def clerks_api(clerk):
    return Api(clerk)
