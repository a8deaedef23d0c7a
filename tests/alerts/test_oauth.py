from tests.alerts.conftest import Flaky
from tests.support.oauth import Issuer
from tests.support.smtp import MailServer
from tests.support.web import WebServer


def test_an_alert_goes_by_a_mail_server_that_takes_only_oauth(api, engine, desk):
    with WebServer() as server, MailServer() as mail:
        mail.tokens = {"zebra-access-1"}
        api.put("/connections/mail", mail.connection | {"auth": Issuer(server).auth, "username": "", "password": ""})
        desk.rule(connection="mail", to="ops@example.com")
        feed = Flaky(api)
        api.put(feed.path, {"name": "Payroll", "steps": [{"id": "x", "type": "stop", "outcome": "failed"}]})
        feed.post("activate")
        feed.submit()
        engine.work()
        desk.send()
    assert [email["Subject"] for email in mail.emails] == ["Payroll failed"]
