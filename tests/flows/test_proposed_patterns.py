from fnmatch import fnmatchcase

import pytest

from console.flows.storage.proposals import only, pattern_like


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        ("orders_2026-03-01.csv", "orders_*.csv"),
        ("orders20260301T0600Z.csv.gz", "orders*.csv.gz"),
        ("Prices March 2026.xlsx", "Prices *.xlsx"),
        ("stock 01MAR26.xls", "stock *.xls"),
        ("Umsatz 1.3.2026.csv", "Umsatz *.csv"),
        ("Budget Q1 FY26.xlsx", "Budget *.xlsx"),
        ("20260301_payroll_000123.txt", "*_payroll_*.txt"),
        ("prices (2).xlsx", "prices*.xlsx"),
        ("export-3f2504e0-4f89-41d3-9a0c-0305e82c3301.json", "export-*.json"),
        ("in/2026/03/orders_7.csv", "in/[0-9]*/[0-9]*/orders_*.csv"),
        ("sales.emea.Jan.csv.pgp", "sales.emea.*.csv.pgp"),
        ("PAYROLL.001", "PAYROLL.*"),
        ("B2B W2 market decks.mt940", "B2B W2 market decks.mt940"),
        ("[final] {{x}} 12.csv", "[[]final] [{][{]x}} *.csv"),
        ("売上_20260301.csv", "売上_*.csv"),
    ],
)
def test_dates_and_counters_become_wildcards(path, pattern):
    assert pattern_like(path) == pattern
    assert fnmatchcase(path, pattern)
    assert fnmatchcase(path, only(path))


def test_another_feed_in_the_folder_is_left_out():
    same = ["orders_2026-03-02.csv", "ORDERS_3.csv", "notes.txt"]
    assert pattern_like("in/orders_2026-03-01.csv", same) == "in/orders_*.csv"
    assert pattern_like("in/orders_2026-03-01.csv", [*same, "orders_returned_2026-03-01.csv"]) == "in/orders_[0-9]*.csv"
