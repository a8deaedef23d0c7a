"""A test that reached another test's server would be refused there with a 401."""

import pytest

from tests.support.installation import Forked, migrated
from tests.support.servers import free_port


def test_no_port_is_given_out_twice():
    assert len({free_port() for _ in range(300)}) == 300


@pytest.mark.slow
def test_another_installations_server_is_not_taken_for_ones_own(tmp_path):
    with migrated(tmp_path / "theirs", Forked) as theirs, migrated(tmp_path / "ours", Forked) as ours:
        theirs.serve("web")
        ours.port, ours.url = theirs.port, theirs.url
        ours.administrator().get("/runs", status=401)
        with pytest.raises(AssertionError, match="Can't listen"):
            ours.serve("web")
