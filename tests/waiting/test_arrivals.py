"""Looking for many patterns at once finds what a file step would."""

import posixpath
import stat

from hypothesis import given
from hypothesis import strategies as st

from console.flows.cancellation import CancelToken
from console.flows.storage.arrivals import look_for
from console.flows.storage.base import FileEntry
from console.flows.storage.pattern import Glob

PATHS = ["a.csv", "A1.CSV", "b.csv.part", "[a].csv", "é.csv", "in/a.csv", "in/b/a.csv"]
PIECES = ["a", "A", "b", "É", "1", "*", "?", "[a]", "[ab]", ".csv", ".part", "in/", "*/", "**/"]


class Listing:
    has_bundles = False

    def __init__(self):
        self.listed = []

    def entries(self, folder=""):
        self.listed.append(folder)
        every = dict.fromkeys(["in", "in/b"], stat.S_IFDIR) | dict.fromkeys(PATHS, stat.S_IFREG)
        return [FileEntry(path, mode, 1, 1) for path, mode in every.items() if posixpath.dirname(path) == folder]

    def find(self, path):
        return path

    def still_for(self, entry):
        return 0


@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join), max_size=8))
def test_it_agrees_with_the_steps_and_lists_each_folder_once(typed):
    patterns, storage = [pattern.rstrip("/") for pattern in typed], Listing()
    seen = look_for(patterns, storage, CancelToken())
    expected = {pattern: tuple(Glob(pattern).find(Listing(), CancelToken())) for pattern in patterns}
    assert {pattern: each.files for pattern, each in seen.items()} == {p: f for p, f in expected.items() if f}
    assert len(storage.listed) == len(set(storage.listed))
