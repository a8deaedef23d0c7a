import os
import shutil
import socket
import ssl
import subprocess
from ipaddress import ip_network
from pathlib import Path

import httpx2
import pytest

from console.pages.shared.proxy import client_address
from tests.support.clients import PASSWORD
from tests.support.installation import eventually, free_port

NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "client"),
    [
        ("192.0.2.1", "198.51.100.7", "192.0.2.1"),
        ("10.0.0.1", "", "10.0.0.1"),
        ("10.0.0.1", "198.51.100.7", "198.51.100.7"),
        ("10.0.0.1", "192.0.2.66, 198.51.100.7, 10.0.0.2", "198.51.100.7"),
        ("10.0.0.1", "10.0.0.9, 198.51.100.7:5123", "198.51.100.7"),
        ("::ffff:10.0.0.1", "[2001:DB8::1]:443", "2001:db8::1"),
        ("10.0.0.1", "198.51.100.7, unknown", "10.0.0.1"),
        ("", "198.51.100.7", ""),
    ],
)
def test_the_client_is_the_nearest_address_that_is_no_trusted_proxy(settings, peer, forwarded_for, client):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/24")]
    assert client_address(peer, forwarded_for) == client


def test_by_default_no_proxy_is_trusted(api):
    api.client.patch("/api/v1/settings", {"run_days": 9}, "application/json", headers={"X-Forwarded-For": "192.0.2.1"})
    assert api.get("/audit")["items"][0]["address"] == "127.0.0.1"


def test_check_deploy_is_clean_on_https(installation):
    installation.environment["TICKWELL_URL"] = "https://tickwell.example.com"
    assert "no issues" in installation.run("check", "--deploy", "--fail-level", "WARNING").stdout


@pytest.fixture
def nginx(installation, tmp_path):
    """The site in deploy/, on loopback. Gives its address."""
    if not (NGINX and shutil.which("openssl")):
        pytest.skip("Ending TLS needs nginx and openssl.")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=tests -keyout key.pem"
    request += " -out certificate.pem -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    port, site = free_port(), (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl/tickwell", str(tmp_path))
    site = site.replace("http://127.0.0.1:8000", installation.url)
    folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {folders} {site} }}"
    (tmp_path / "nginx.conf").write_text(main)
    installation.processes.append(subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]))

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(listens)
    return f"https://127.0.0.1:{port}"


def test_people_sign_in_through_a_proxy_and_are_known_by_their_own_address(installation, nginx, tmp_path):
    def visitor(address, url=nginx):
        trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        transport = httpx2.HTTPTransport(verify=trust, local_address=address)
        return httpx2.Client(base_url=url, transport=transport, headers={"Origin": nginx}, timeout=30, trust_env=False)

    def post(client, path, forged="192.0.2.1", **fields):
        client.get(path)
        fields["csrfmiddlewaretoken"] = client.cookies["tickwell_csrf"]
        return client.post(path, data=fields, headers={"X-Forwarded-For": forged})

    installation.environment |= {"TICKWELL_URL": nginx, "TICKWELL_TRUSTED_PROXIES": "127.0.0.1"}
    api = installation.administrator()
    installation.serve("web")

    guesser, ada = visitor("127.0.0.2"), visitor("127.0.0.3")
    guesses = [post(guesser, "/sign-in/", f"192.0.2.{number}", username="ada", password="x") for number in range(5)]
    assert guesses[-1].status_code == 429
    welcome = post(ada, "/sign-in/", username="ada", password=PASSWORD)
    assert (welcome.status_code, welcome.headers["Strict-Transport-Security"]) == (302, "max-age=31536000")
    assert [cookie.secure for cookie in ada.cookies.jar] == [True, True]
    assert post(ada, "/settings/", payload_days=7, run_days=500).status_code == 302
    assert api.get("/audit")["items"][0]["address"] == "127.0.0.3"

    direct = visitor("127.0.0.4", installation.url)
    forged = {"Authorization": api.client.headers["Authorization"], "X-Forwarded-For": "192.0.2.1"}
    direct.patch("/api/v1/settings", json={"run_days": 600}, headers=forged)
    assert api.get("/audit")["items"][0]["address"] == "127.0.0.4"
    assert direct.get("/runs/", headers={"X-Forwarded-Proto": "http"}).headers["Location"] == f"{nginx}/runs/"
    balancer = {"Host": "10.0.0.7:8000", "X-Forwarded-Proto": "http"}
    assert direct.get("/healthz", headers=balancer).text == "ok\n"
    assert direct.get("/sign-in/", headers={"Host": "10.0.0.7:8000"}).status_code == 400
