from playwright.sync_api import expect

from tests.browser.acts import press, sign_in
from tests.support.databases import scratch_database
from tests.support.dovecot import PASSWORD, SENDER, account, dovecot, letter  # noqa: F401
from tests.support.installation import eventually
from tests.support.s3 import bucket, s3  # noqa: F401
from tests.support.tls import identity
from tests.support.workbooks import saved_as


def add_connection(page, kind):
    sign_in(page)
    page.wait_for_url(lambda url: "sign-in" not in url)
    page.goto("/connections/")
    page.get_by_role("button", name="Add connection").click()
    page.get_by_role("link", name=kind).click()


def test_a_bucket_is_added_and_a_run_writes_to_it(installation, page, bucket):  # noqa: F811
    api = installation.administrator()
    add_connection(page, "S3")
    page.get_by_label("Name", exact=True).fill("Exchange")
    page.get_by_label("Bucket").fill("misspelt")
    page.get_by_label("Prefix").fill(bucket.prefix)
    page.get_by_label("Endpoint").fill(bucket.server.url)
    page.get_by_label("Access key ID").fill("AKIAGIVEN")
    page.get_by_label("Secret access key").fill("zebra-secret")
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("There is no such bucket")).to_be_visible()
    page.get_by_label("Bucket").fill(bucket.name)
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("The folder holds 0 files")).to_be_visible()
    assert "zebra" not in str(api.get("/connections/exchange"))

    bucket.put("a.csv", b"id\n1")
    blanks = {"source": "exchange", "to": "exchange", "folder": "copies", "code": "COPY"}
    api.post("/templates/copy-new-files/use", blanks, status=201)
    api.post("/integrations/COPY/activate")
    api.post("/integrations/COPY/runs")
    assert eventually(lambda: bucket.files().get("copies/a.csv")) == b"id\n1"


def test_emailed_spreadsheets_reach_a_table_with_no_expression_typed(installation, page, account, tmp_path):  # noqa: F811
    api = installation.administrator()
    workbook = saved_as("xlsx", Stock=[["SKU", "Quantity"], ["A", 5]])
    account.deliver(letter({"stock.xlsx": workbook, "terms.pdf": "%PDF"}), letter({"a.xlsx": workbook}, verdicts=[]))
    add_connection(page, "Email inbox")
    page.get_by_label("Name", exact=True).fill("Stock lists")
    page.get_by_label("Server", exact=True).fill("127.0.0.1")
    page.get_by_label("Port").fill(str(account.server.tls_port))
    page.get_by_label("User name").fill(account.user)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Senders").fill(f"{SENDER}, @bank.example")
    page.get_by_text("More options").click()
    page.get_by_label("Trusted certificate").fill(identity().certificate)
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("2 attachments from these senders")).to_be_visible()
    with scratch_database("sqlite", tmp_path) as sql:
        sql("create table stock (sku text primary key, quantity integer)")
        api.put("/connections/erp", sql.document())
        page.goto("/integrations/")
        page.get_by_role("link", name="Spreadsheets from email into a database").click()
        page.get_by_label("Table").select_option("stock")
        page.get_by_role("button", name="Create").click()
        page.get_by_role("button", name="Activate").first.click()
        press(page, "Activate")
        expect(page.get_by_role("button", name="Submit Now").first).to_be_visible()
        [integration] = api.get("/integrations")["items"]
        run = api.post(f"/integrations/{integration['code']}/runs")
        page.goto(f"/runs/{run['id']}/")
        expect(page.get_by_text("came with “terms.pdf”")).to_be_visible()
        assert sql("select * from stock") == [("A", 5)]
    assert sorted(account.files()) == ["a.xlsx", "archive/stock.xlsx", "archive/terms.pdf"]
