from decimal import Decimal

import pytest

from console.accounts.roles import Role
from console.api.tables import WITH_ROWS
from console.tables import checking, revisions, store
from console.tables.models import Row, Table, TableRevision
from tests.support.clients import Api, add_user
from tests.tables.conftest import COLUMNS, COUNTRIES, PATH, ROWS


def imported(api, content, query="format=csv", status=200):
    response = api.client.post(f"/api/v1{PATH}/import?{query}", content, "application/octet-stream")
    assert response.status_code == status, response.text
    return response.json()


def codes(api, query=""):
    return [row["Code"] for row in api.get(PATH + query)["rows"]]


def test_get_gives_what_put_took_and_putting_that_again_changes_nothing(api):
    columns = [*COLUMNS, {"name": "From", "type": "date"}, {"name": "EU", "type": "boolean"}]
    rows = [{"Code": "007", "Name": "=1+1", "Rate": Decimal("7.50"), "From": "2027-01-31", "EU": False}]
    saved = api.put(PATH, COUNTRIES | {"columns": columns, "rows": rows, "key": "code"})
    assert saved == api.get(PATH) == api.put(PATH, saved)
    assert (saved["rows"], saved["columns"], saved["key"], saved["revision"]) == (rows, columns, ["Code"], 1)
    assert str(saved["rows"][0]["Rate"]) == "7.50"
    assert len(api.get("/audit?action=table")["items"]) == 1
    api.delete(PATH)
    api.get(PATH, status=404)
    assert not Row.objects.exists()
    assert api.put(PATH, COUNTRIES)["revision"] == 2
    api.get(f"{PATH}?revision=1", status=404)


def test_what_is_refused_names_its_row_and_column_and_changes_nothing(api, countries, monkeypatch):
    monkeypatch.setattr(revisions, "MAX_ROWS", 3)
    for change, cause in [
        ({"rows": [*ROWS[:2], {"Code": " DE "}]}, "Row 3, Code: Row 1 has the key “DE” too."),
        ({"rows": [{"Name": "Nowhere"}]}, "Row 1, Code: This is the row's key, so it can't be empty."),
        ({"rows": [{"Code": "A", "Rate": "high"}]}, "Row 1, Rate: “high” is not a number."),
        ({"rows": [{"Code": "A", "Rates": 1}]}, "Did you mean “Rate”?"),
        ({"rows": [{"Rate": Decimal("1.5")}, {"Rate": "1.50"}], "key": "Rate"}, "Row 1 has the key “1.50” too."),
        ({"rows": [*ROWS, {"Code": "IT"}]}, "A table can hold at most"),
        ({"key": ["Id"]}, "There is no column called “Id”."),
        ({"columns": [*COLUMNS, {"name": "code"}]}, "Two columns are called “code”."),
        ({"columns": [{"name": "Code", "type": "number"}], "rows": None}, "The row “007”, Code: As a number"),
        ({"granted_to": {"users": ["nobody"]}, "rows": []}, "nobody"),
    ]:
        assert cause in api.put(PATH, COUNTRIES | change, status=422)["detail"]
    api.put("/tables/Countries", COUNTRIES, status=409)
    assert api.get(PATH) == countries


def test_a_change_stores_only_the_rows_that_it_touches(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000  # which is not the limit for a table
    rows = [{"Code": f"{number:03}", "Name": "Same", "Rate": number} for number in range(200)]
    api.put(PATH, COUNTRIES | {"rows": rows})
    rows = [{"Code": "first", "Name": None, "Rate": None}, *rows[1:100], rows[100] | {"Rate": 0}, *rows[101:]]
    assert api.put(PATH, COUNTRIES | {"rows": rows})["rows"] == rows
    columns = [{"name": "New"}, {"name": "Id", "was": "Code"}, COLUMNS[1], {"name": "Rate", "type": "text"}]
    renamed = api.put(PATH, {"name": "Countries", "columns": columns, "key": "Id"})
    assert renamed["rows"][1] == {"New": None, "Id": "001", "Name": "Same", "Rate": "1"}
    assert Row.objects.count() == 203
    counts = [each["counts"] for each in api.get(f"{PATH}/revisions")["items"]]
    assert counts == [{}, {"added": 1, "changed": 1, "deleted": 1}, {"added": 200}]


def test_the_history_says_who_changed_which_row_and_puts_it_back(api, countries):
    api.post(f"{PATH}/rows", {"rows": [{"code": "DE", "rate": 16}, {"Code": "IT"}], "delete": [{"Code": "007"}]})
    api.put(PATH, {"name": "Countries", "columns": COLUMNS[::2]})
    changed, deleted, added = api.get(f"{PATH}/changes?revision=2")["items"]
    assert (changed["by"], changed["before"], changed["after"]) == ("ada", ROWS[0], ROWS[0] | {"Rate": 16})
    assert [deleted["change"], added["change"]] == ["deleted", "added"]
    assert [each["revision"] for each in api.get(f"{PATH}/changes?q=ÖSTER")["items"]] == [2, 1]

    for change in (changed, deleted, added):
        api.post(f"{PATH}/changes/{change['id']}/undo")
    rows = [{"Code": "DE", "Rate": 19}, {"Code": "FR", "Rate": 20}, {"Code": "007", "Rate": None}]
    assert api.get(PATH)["rows"] == rows
    api.post(f"{PATH}/revisions/1/restore")
    assert api.get(PATH) == countries | {"revision": 7}
    assert codes(api, "?revision=2") == ["DE", "FR", "IT"]
    assert api.get("/audit/verify")["faults"] == []


def test_an_exported_workbook_imports_as_the_same_table(api):
    columns = [*COLUMNS, *({"name": type, "type": type} for type in ("date", "datetime", "boolean"))]
    odd = {"Code": "-", "Name": "=1+1", "Rate": Decimal("39.50"), "date": "2027-01-31", "boolean": True}
    odd["datetime"] = "2027-01-31T09:30:00Z"
    saved = api.put(
        PATH,
        COUNTRIES | {"columns": columns, "rows": [*ROWS, odd, {"Code": "1e5", "Rate": 10**20 + 1}, {"Code": "ZZ"}]},
    )
    workbook = api.client.get(f"/api/v1{PATH}/export").getvalue()
    assert imported(api, workbook, "replace=true")["revision"] == 1
    api.put(PATH, saved | {"rows": []})
    imported(api, workbook, "")
    assert api.get(PATH)["rows"] == saved["rows"]


def test_an_import_keeps_what_the_file_leaves_out_unless_it_replaces(api, countries, monkeypatch):
    imported(api, "Our rates\n\ncode;RATE\nIT;22,5\n\n007;7\n".encode("utf-16"))
    assert api.get(PATH)["rows"][1:] == [ROWS[1] | {"Rate": 7}, ROWS[2], {"Code": "IT", "Name": None, "Rate": 22.5}]
    imported(api, b"Code,Rate\nFR,1\nDE,2\n", "format=csv&replace=true")
    assert api.get(PATH)["rows"] == [ROWS[2] | {"Rate": 1}, ROWS[0] | {"Rate": 2}]
    for content, cause in [
        (b"Code,Rate\nA,1\n\nB,x\n", "Line 4, Rate: “x” is not a number."),
        (b"Name,Rate\nA,1\n", "that is the table's key"),
        (b"Code,Colour\nA,red\n", "There is no column called “Colour”."),
    ]:
        assert cause in imported(api, content, status=422)["detail"]
    assert "not a workbook" in imported(api, b"Code\nA\n", "", status=422)["detail"]
    monkeypatch.setattr(WITH_ROWS, "max_bytes", 5)
    imported(api, b"Code\nA\n", status=413)


def test_rows_need_a_grant_and_only_an_administrator_changes_grants(api, countries, clerks_api):
    for part in ("", "/export", "/changes", "/revisions", "/uses"):
        assert "may not use the table “Countries”" in clerks_api.get(PATH + part, status=403)["detail"]
    clerks_api.put(PATH, COUNTRIES, status=403)
    clerks_api.delete(PATH, status=403)
    assert "rows" not in clerks_api.get("/tables")["items"][0]

    api.put(PATH, COUNTRIES | {"granted_to": {"roles": [Role.USER, Role.AUDITOR]}})
    assert clerks_api.put(PATH, COUNTRIES | {"rows": []})["granted_to"]["roles"] == [Role.USER, Role.AUDITOR]
    clerks_api.put(PATH, COUNTRIES | {"granted_to": {"roles": [Role.USER, Role.DEVELOPER]}}, status=403)
    auditor = Api(add_user("aud", Role.AUDITOR))
    auditor.get(PATH, status=403)
    assert "Germany" not in str(auditor.get("/audit?action=table"))

    own = COUNTRIES | {"granted_to": {"roles": [Role.DEVELOPER]}}
    assert clerks_api.put("/tables/own", own)["granted_to"] == {"roles": [Role.DEVELOPER], "users": ["cleo"]}
    clerks_api.put("/tables/own", own)
    api.put("/tables/salaries", COUNTRIES)
    api.delete("/tables/salaries")
    assert "A deleted table had the code" in clerks_api.put("/tables/salaries", own, status=409)["detail"]
    clerks_api.delete("/tables/own")
    clerks_api.put("/tables/own", own)
    api.delete("/users/cleo")
    assert api.get("/audit/verify")["faults"] == []


@pytest.mark.parametrize(
    "tamper",
    [
        lambda: Row.objects.filter(key="FR").update(content='{"1":"FR","3":"0"}'),
        lambda: Row.objects.filter(key="FR").update(until=2),
        lambda: Row.objects.filter(key="DE", since=1).delete(),
        lambda: Row.objects.create(table=Table.objects.get(), since=0, position=1, key="X", content='{"1":"X"}'),
        lambda: TableRevision.objects.filter(number=1).update(by="ben"),
        lambda: Table.objects.update(granted_roles=[Role.USER]),
    ],
)
def test_verify_finds_what_was_changed_in_the_database(api, countries, tamper):
    api.post(f"{PATH}/rows", {"rows": [{"Code": "DE", "Rate": 16}]})
    tamper()
    assert "The table “Countries” was changed outside Tickwell" in str(api.get("/audit/verify"))


def test_rows_are_checked_before_the_lock_and_again_if_the_table_changed_meanwhile(api, countries, monkeypatch):
    lock, read, steps = store.lock, checking.read, []

    def overtaken(code):
        monkeypatch.setattr(store, "lock", lock)
        api.post(f"{PATH}/rows", {"rows": [{"Code": "DE", "Name": "Deutschland"}]})
        steps.append("lock")
        lock(code)

    monkeypatch.setattr(store, "lock", overtaken)
    monkeypatch.setattr(checking, "read", lambda layout, rows: steps.append(len(rows)) or read(layout, rows))
    api.post(f"{PATH}/rows", {"rows": [{"Code": "DE", "Rate": 7}, {"Code": "IT"}]})

    assert steps == [2, 1, "lock", 2]
    assert api.get(PATH)["rows"][0] == {"Code": "DE", "Name": "Deutschland", "Rate": 7}
    assert revisions.digest_of(table := Table.objects.get()) == table.revision.digest
