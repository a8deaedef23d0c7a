import pytest

from tests.processes.outside import Outside
from tests.support.installation import migrated

LEASE_SECONDS = 3


@pytest.fixture
def installation(tmp_path, either_database):
    """It has its tables, and nothing is running yet."""
    with migrated(tmp_path / "home", TICKWELL_LEASE_SECONDS=str(LEASE_SECONDS)) as installation:
        yield installation


@pytest.fixture
def outside():
    with Outside() as outside:
        yield outside
