import json
import re
from html import unescape
from io import BytesIO

from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from console.pages.tables import grid
from console.tables.models import Row, Table
from tests.designer.conftest import FormValues
from tests.support.clients import HTMX, signed_in
from tests.tables.conftest import COLUMNS, COUNTRIES, PATH, ROWS

PAGE = f"{PATH}/"


def id_of(key):
    return Row.objects.get(key=key, until=None).pk


def save(pages, *edits):
    return pages.post(f"{PAGE}save/", {"table": Table.objects.get().pk, "edits": json.dumps(edits)}, headers=HTMX)


def is_done(response):
    return "HX-Refresh" in response or "HX-Redirect" in response


def shown(response):
    return [[cell.text for cell in line.cells] for line in response.context["lines"]]


def test_a_clerk_adds_a_table_by_pasting_and_its_codes_stay_text(clerk, clerks_api):
    pasted = "Site\tFloor\tRent\tZip\r\n1\t1\t7.50\t01067\r\n1\t2\t8\t10115\r\n"
    assert is_done(signed_in(clerk).post("/tables/-/new/", {"name": "Räume", "pasted": pasted}, headers=HTMX))
    table = clerks_api.get("/tables/raume")
    assert [column["type"] for column in table["columns"]] == ["text", "text", "number", "text"]
    assert (table["key"], table["rows"][0]["Zip"]) == (["Site", "Floor"], "01067")


def test_the_grid_saves_all_its_edits_as_one_revision_or_gives_them_back(pages, api, countries):
    swap = [{"id": id_of("DE"), "cells": {"1": "FR"}}, {"id": id_of("FR"), "cells": {"1": "DE"}}]
    refused = save(pages, *swap, {"cells": {"1": "007", "2": "<b>"}})
    assert "Another row has the key “007”." in refused.text
    assert "<b>" not in refused.text
    assert [row[:2] for row in shown(refused)] == [
        ["FR", "Germany"],
        ["007", "Österreich"],
        ["DE", "France"],
        ["007", "<b>"],
    ]

    assert is_done(save(pages, *swap, {"id": id_of("007"), "delete": True}, {"cells": {"1": "007", "3": "1,5"}}))
    table = api.get(PATH)
    assert [(row["Code"], row["Rate"]) for row in table["rows"]] == [("FR", 19), ("DE", 20), ("007", 1.5)]
    assert table["revision"] == 2


def test_two_tabs_merge_on_different_rows_and_are_told_of_each_other_on_the_same_one(pages, api, countries):
    de, fr, at = map(id_of, ["DE", "FR", "007"])
    assert is_done(save(pages, {"id": de, "cells": {"2": "Deutschland", "3": "16"}}, {"id": at, "delete": True}))
    assert is_done(save(pages, {"id": fr, "cells": {"3": "21"}}))

    late = save(pages, {"id": de, "cells": {"3": "7"}}, {"id": at, "cells": {"3": "8"}})
    assert late.context["conflicts"] == [
        "ada changed the row “DE”: Name is now “Deutschland”; Rate is now “16”, "
        "which saving replaces with what you typed.",
        "ada deleted the row “007”. Saving adds it again.",
    ]
    assert shown(late) == [["DE", "Deutschland", "7"], ["FR", "France", "21"], ["007", "Österreich", "8"]]
    assert api.get(PATH)["revision"] == 3

    api.put(PATH, {"name": "Countries", "columns": COLUMNS[:2]})
    assert "in which you typed “9” has been deleted" in save(pages, {"cells": {"1": "IT", "3": "9"}}).text


def test_paging_and_search_take_as_many_queries_however_many_rows(
    pages, api, monkeypatch, django_assert_max_num_queries
):
    monkeypatch.setattr(grid, "ROWS_PER_PAGE", 20)
    api.put(PATH, COUNTRIES | {"rows": [*ROWS, *({"Code": f"C{n}", "Name": "100%"} for n in range(30))]})
    with django_assert_max_num_queries(16):
        first = pages.get(PAGE, {"q": "0% c"})
    second = pages.get(PAGE + unescape(re.search(r'href="(\?[^"]*cursor[^"]*)"', first.text)[1]))
    assert [row[0] for row in shown(first) + shown(second)] == [f"C{n}" for n in range(30)]
    assert "Found 30 of 33 rows" in second.text
    assert shown(pages.get(PAGE, {"q": "öSTER"})) == [["007", "Österreich", ""]]


def test_an_import_asks_before_it_deletes(pages, api, countries):
    def send(**more):
        file = SimpleUploadedFile("new.csv", b"Code,Name\nDE,Germany\n")
        return pages.post(f"{PAGE}import/", {"file": file, "others": "delete", **more}, headers=HTMX)

    asked = send()
    assert "This would delete 2 rows" in asked.text
    assert api.get(PATH) == countries
    assert is_done(send(accept=" ".join(asked.context["form"].loss.keys)))
    assert api.get(PATH)["rows"] == ROWS[:1]
    assert "Imported from new.csv" in pages.get(f"{PAGE}history/").text


def test_an_import_asks_which_sheet_and_whether_a_total_is_a_row(pages, api, countries):
    workbook = Workbook()
    for sheet in (workbook.active, workbook.create_sheet("New")):
        for row in [["Code", "Name", "Rate"], [8, sheet.title, 1], [9, "B", 2], [10, "C", 4], ["Total", None, 7]]:
            sheet.append(row)
        sheet["A2"].number_format = "000"
    workbook.save(content := BytesIO())

    def send(**more):
        file = SimpleUploadedFile("rates.xlsx", content.getvalue())
        return pages.post(f"{PAGE}import/", {"file": file, **more}, headers=HTMX)

    assert 'name="sheet"' in send().text
    assert "Line 5 may be a total or a note" in send(sheet="New").text
    assert is_done(send(sheet="New", doubtful="skip"))
    assert [(row["Code"], row["Name"]) for row in api.get(PATH)["rows"][3:]] == [
        ("008", "New"),
        ("9", "B"),
        ("10", "C"),
    ]
    assert is_done(send(sheet="New", doubtful="keep"))
    assert api.get(PATH)["rows"][-1]["Code"] == "Total"


def test_columns_are_renamed_added_and_deleted_in_one_form(pages, api, countries):
    values = FormValues(pages.get(f"{PAGE}edit/").text).values
    changes = {"name_2": "Rate", "name_3": "Name", "name_new0": "Note", "delete_1": "on", "key_2": "on"}
    assert is_done(pages.post(f"{PAGE}edit/", values | changes, headers=HTMX))
    assert api.get(PATH)["rows"][0] == {"Rate": "Germany", "Name": 19, "Note": None}


def test_putting_back_asks_again_if_the_table_has_changed_since_it_asked(pages, api, countries):
    api.post(f"{PATH}/rows", {"delete": [{"Code": "DE"}]})
    address = f"{PAGE}history/1/restore/"
    opened = pages.get(address, headers=HTMX).context["form"]["asked_at"].value()
    api.post(f"{PATH}/rows", {"rows": [{"Code": "IT"}]})
    again = pages.post(address, {"asked_at": opened}, headers=HTMX)
    assert "ada has changed the table meanwhile" in again.text
    assert is_done(pages.post(address, {"asked_at": again.context["form"]["asked_at"].value()}, headers=HTMX))
    assert api.get(PATH)["rows"] == ROWS


def test_a_column_is_moved_and_keeps_its_values(pages, api, countries):
    address, before = "/tables/countries/edit/", api.get(PATH)
    form = FormValues(pages.get(address).text).values
    moved = pages.post(address, form | {"up": form["order"][0].split()[1]}, headers=HTMX)
    assert api.get(PATH) == before
    pages.post(address, FormValues(moved.text).values, headers=HTMX)
    first, second, *rest = before["columns"]
    assert api.get(PATH) == before | {"columns": [second, first, *rest], "revision": before["revision"] + 1}


def test_a_file_that_cant_be_read_names_no_option_of_a_step(pages, countries):
    file = SimpleUploadedFile("codes.csv", "code;name\nAT;Österreich\n".encode("cp1252"))
    html = pages.post("/tables/countries/import/", {"file": file}, headers=HTMX).text
    assert ("not UTF-8 text. Copy just" in html, "More options" in html) == (True, False)
