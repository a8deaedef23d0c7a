from console.flows.storage.browsing import browse
from tests.connectors.files.conftest import drop, in_an_inbox_too


@in_an_inbox_too
def test_a_chosen_file_gives_a_pattern_in_every_kind_of_storage(storage, root):
    drop(root, dict.fromkeys(["stock 1.csv", "stock 2.csv", "notes.txt"], "id\n"))
    found = browse(storage, file="stock 1.csv")
    assert sorted(file.path for file in found.files) == ["notes.txt", "stock 1.csv", "stock 2.csv"]
    assert (found.folders, found.patterns[0].pattern, found.patterns[0].total) == ([], "stock *.csv", 2)
