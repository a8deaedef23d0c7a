import io
import zipfile

from playwright.sync_api import expect

from tests.browser.acts import press
from tests.browser.test_designer import designer  # noqa: F401
from tests.support.gnupg import gpg, key_ending_in  # noqa: F401


def test_keys_are_made_and_a_packed_file_is_encrypted_with_no_expression(designer, page, gpg, tmp_path):  # noqa: F811
    (outbox := tmp_path / "outbox").mkdir()
    designer.api.put("/connections/outbox", {"type": "folder", "name": "Outbox", "path": str(outbox)})
    page.goto("/connections/-/new/pgp/")
    page.get_by_label("Name", exact=True).fill("Bank keys")
    page.get_by_label("Their public key").fill(gpg.public_key())
    page.get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("Their key works.")).to_be_visible()
    page.get_by_role("button", name="Make our key pair").click()
    page.get_by_label("Name on the key").fill("Acme <browser@example.com>")
    press(page, "Make the key pair")
    with page.expect_download(timeout=120_000) as download:  # the search for primes takes no fixed time
        page.get_by_role("link", name="Download our public key").click(timeout=120_000)
    gpg("--import", download.value.path())

    designer.load([{"id": "rows", "type": "read_files", "content": "id,name\n1,Ann\n", "format": "csv"}], at="steps.0")
    designer.add("Write a file")
    designer.pick("Connection", "None: keep it for a later step")
    designer.type("File name", "pay.csv")
    designer.add("Pack files")
    designer.type("File name", "pay.zip.pgp")
    designer.pick("Encrypt with", "Bank keys")
    page.get_by_role("button", name="Try").first.click()
    expect(designer.tried.get_by_text("pay.csv (16 bytes)")).to_be_visible()
    designer.activate()
    designer.run()
    with zipfile.ZipFile(io.BytesIO(gpg.receive((outbox / "pay.zip.pgp").read_bytes()))) as archive:
        assert archive.read("pay.csv") == b"id,name\r\n1,Ann\r\n"
