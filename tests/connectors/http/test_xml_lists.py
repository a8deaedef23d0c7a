from tests.support.web import Answer

XML = {"Content-Type": "application/xml"}


def test_an_element_that_repeats_on_a_later_page_is_a_list_on_all(server, bench):
    first = Answer(f"<r><next>?p=2</next>{'<i><a>1</a></i>' * 1500}</r>", headers=XML)
    server.on("*", first, Answer("<r><i><a>2</a><a>3</a></i></r>", headers=XML))
    records = bench.records(records="i", paging={"kind": "next_url", "field": "next"})
    assert records == [{"a": ["1"]}] * 1500 + [{"a": ["2", "3"]}]
