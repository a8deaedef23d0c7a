import pytest

from tests.processes.outside import Outside
from tests.support.installation import Forked, Installation, migrated

LEASE_SECONDS = 3


@pytest.fixture
def installation(request, tmp_path, either_database):
    """It has its tables, and nothing is running yet. Its commands are forks, unless the test is marked `unforked`."""
    kind = Installation if request.node.get_closest_marker("unforked") else Forked
    with migrated(tmp_path / "home", kind, TICKWELL_LEASE_SECONDS=str(LEASE_SECONDS)) as installation:
        yield installation


@pytest.fixture
def outside():
    with Outside() as outside:
        yield outside
