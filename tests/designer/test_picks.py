import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.flows.templates import Predicate, Template
from console.integrations.designer import conditions, field_refs
from console.integrations.designer.conditions import COMPARISONS, ConditionRows, rows_of
from console.integrations.designer.conversions import CONVERSIONS, LOOKUP
from console.integrations.designer.field_refs import FieldRef

texts = st.text(st.sampled_from("ab é\"'\\{}%\n.😀"), min_size=1, max_size=8)
arguments = {key: each.default for key, each in CONVERSIONS.items()} | {LOOKUP: "rates:Rate"}  # which has no default
conversions = st.sampled_from(list(arguments.items()))
fields = st.builds(
    FieldRef,
    st.lists(texts | st.sampled_from(["items", "if", "none"]), min_size=1, max_size=2).map(
        lambda path: field_refs.reference("row", *path)
    ),
    st.just(""),
    st.lists(conversions | st.tuples(st.just("default"), texts), max_size=3).map(tuple),
)
values = fields | texts.map(lambda text: FieldRef("text", text)) | st.sampled_from([FieldRef("number", "-1.50")])
tests = st.builds(conditions.Clause, fields, st.sampled_from(list(COMPARISONS)), values).map(
    lambda test: test if COMPARISONS[test.comparison].takes_value else test._replace(right=FieldRef("text"))
)


@given(fields)
def test_a_pick_compiles_and_is_read_back_as_it_was(pick):
    assert Template(pick.template()).uses == [pick.path]
    assert field_refs.from_template(pick.template()) == pick


@given(st.lists(tests, min_size=2, max_size=3), st.sampled_from(["and", "or"]))
def test_rows_compile_and_reopen_as_they_were(tests, joiner):
    rows = ConditionRows(tuple(tests), joiner)
    assert Predicate(rows.template()).uses
    assert rows_of(rows.template()) == rows


@pytest.mark.parametrize(
    "condition",
    [
        "row.a == 1 and row.b == 2 or row.c == 3",
        "not row.a == 1",
        "1 < row.a < 3",
        "row.a + 1 > 2",
        "row.a | round(2, 'floor') == 1",
        "row.a in [1, 2]",
        "row.a == none",
        "row.a != true",
        "row.a",
        "{{ row.a == 1 }} x",
        "row.a ==",
    ],
)
def test_what_rows_cannot_say_exactly_stays_an_expression(condition):
    assert rows_of(condition) is None
