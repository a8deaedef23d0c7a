"""Joining, waiting and transactions, built in the designer with no expression typed."""

from playwright.sync_api import expect

from tests.browser.test_designer import designer  # noqa: F401
from tests.support.databases import scratch_database

TABLES = {"statement": "('A', 10), ('A', 10), ('B', 5)", "ledger": "('A', 10), ('B', 5), ('C', 7)"}
READS = [{"id": id, "type": "sql_query", "connection": "erp", "sql": f"select * from {id}"} for id in TABLES]


def test_both_sides_leftovers_are_saved_in_a_transaction_after_a_wait(designer, tmp_path):  # noqa: F811
    with scratch_database("sqlite", tmp_path) as erp:
        for table in [*TABLES, "leftovers"]:
            erp(f"create table {table} (reference text, amount integer)")
        for table, rows in TABLES.items():
            erp(f"insert into {table} values {rows}")
        designer.api.put("/connections/erp", erp.document(name="Finance ERP"))
        match = {"reference": "reference", "amount": "amount"}
        designer.load([*READS, {"id": "pairs", "type": "lookup", "from": "statement", "in": "ledger", "match": match}])

        designer.open("pairs")
        designer.field("Use each record there only once").check()
        designer.pick("If none matches", "Drop the record")
        designer.click("Try")
        expect(designer.tried).to_contain_text("1 record with no match")
        expect(designer.tried).to_contain_text("1 record not used")

        designer.add("Combine")
        designer.pick("Records 1", "pairs (with no match)")
        designer.click("Add to Records")
        designer.pick("Records 2", "pairs (not used)")
        designer.click("Try")
        expect(designer.tried.get_by_role("cell", name="C", exact=True)).to_be_visible()
        designer.open("pairs")
        designer.type("Step name", "paired")
        expect(designer.card("Combine")).to_contain_text("paired (with no match), paired (not used)")

        designer.add("Repeat until")
        designer.add("Filter", "Add a step inside Repeat until")
        designer.pick("Field 1", "reference")
        designer.type("Value 1: typed", "C")
        designer.open("Repeat until")
        designer.pick("Field 1", "First reference of Filter")
        designer.type("Value 1: typed", "C")
        designer.click("Try")
        expect(designer.tried).to_contain_text("after which the condition held")

        designer.add("Transaction")
        designer.add("Write to a database", "Add a step inside Transaction")
        designer.pick("Records", "Combine")
        designer.pick("Table", "leftovers")
        designer.open("Transaction")
        designer.click("Try")
        expect(designer.tried).to_contain_text("2 records would fit")
        designer.activate()
        designer.run()
        assert erp("select * from leftovers") == [("A", 10), ("C", 7)]
