from playwright.sync_api import expect

from tests.browser.acts import sign_in
from tests.support.oauth import Issuer
from tests.support.smtp import MailServer
from tests.support.tls import identity
from tests.support.web import WebServer


def test_a_web_service_and_a_mail_server_are_changed_to_oauth(installation, page):
    api = installation.administrator()
    with WebServer() as server, MailServer() as mail:
        issuer, mail.tokens = Issuer(server), {"zebra-access-1"}
        api.put("/connections/mail", mail.connection)
        api.put("/connections/web", {"type": "http", "base_url": server.url})
        sign_in(page)
        page.wait_for_url(lambda url: "sign-in" not in url)

        page.goto("/connections/mail/")
        page.get_by_label("Sign-in", exact=True).select_option("oauth2_refresh")
        page.get_by_label("Refresh token").fill(issuer.auth["refresh_token"])
        page.get_by_label("Token address").fill(issuer.auth["token_url"])
        page.get_by_label("Client ID").fill("id")
        page.get_by_label("User name").fill("")
        page.get_by_role("button", name="Save and test").click()
        expect(page.get_by_text("signed in as tickwell@example.com")).to_be_visible()

        server.on("POST /token", {"access_token": "zebra"})
        page.goto("/connections/web/")
        page.get_by_label("Sign-in", exact=True).select_option("oauth2_jwt")
        page.get_by_label("Issuer").fill("payroll")
        page.get_by_label("Token address").fill(issuer.auth["token_url"])
        page.get_by_label("Calls a minute").fill("600")
        page.get_by_label("Private key").fill("not a key")
        page.get_by_role("button", name="Save and test").click()
        expect(page.get_by_text("Paste the private key in PEM format")).to_be_visible()
        page.get_by_label("Private key").fill(identity().key)
        page.get_by_role("button", name="Save and test").click()
        expect(page.get_by_text("Got a token.")).to_be_visible()
    assert api.get("/connections/web")["calls_per_minute"] == 600
