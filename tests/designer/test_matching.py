import pytest

from console.integrations.designer.matching import NameMatcher


@pytest.mark.parametrize(
    ("field", "column", "matches"),
    [("दिन", "दान", False), ("कुल राशि", "कुल_राशि", True), ("%", "#", False), ("Cafe\u0301 no", "CAFÉ_NO", True)],
)
def test_names_match_by_their_letters_in_any_script(field, column, matches):
    assert bool(NameMatcher([(field,)]).source_for(column)) == matches
