"""Every page and dialog, full of the demo's history and of names that strain a layout."""

import re
import subprocess
import sys
from html import unescape
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve

from console.accounts.roles import Role, allows
from tests.browser import tour
from tests.browser.acts import sign_in
from tests.support.demo import demo
from tests.support.smtp import MailServer

pytestmark = pytest.mark.xdist_group("demo")

WIDE, PHONE = {"width": 1360, "height": 860}, {"width": 390, "height": 800}
AXE = """async ([within, rules]) => {
  if (!window.axe) loadAxe();
  // These only repeat what is above them, and would take most of the time.
  const repeats = "tbody tr:nth-child(n+9), option:nth-child(n+4), .year-months > :nth-child(n+3)";
  for (const repeat of document.querySelectorAll(repeats)) {
    repeat.replaceChildren();  // not removed, since a refresh of the page may look for it
    repeat.hidden = true;
  }
  const options = {preload: false, resultTypes: ["violations"], runOnly: rules ?? undefined};
  const {violations} = await axe.run(within, options);
  return violations.filter(({impact}) => ["serious", "critical"].includes(impact))
    .map(({id, nodes}) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""
SCROLLS = """[...document.querySelectorAll("html, dialog, .tabs, .card:not(.scroll), :has(> .roles)")]
  .some(each => each.scrollWidth > each.clientWidth)"""


@pytest.fixture(scope="module")
def fresh_demo(tmp_path_factory):
    real = tmp_path_factory.mktemp("demo") / "real"
    with demo(real.parent, TICKWELL_HOME=str(real), TICKWELL_DATABASE_URL=f"sqlite:///{real}.sqlite3") as installation:
        yield installation


def test_the_demo_has_a_whole_history_and_leaves_the_real_installation_alone(fresh_demo):
    """It comes first, since the others add to the demo."""
    api, folder = fresh_demo.api, fresh_demo.home.parents[1]
    runs = api.get("/runs?limit=1000")["items"]

    assert list(fresh_demo.passwords) == [role.name.lower() for role in Role]
    assert {run["integration"] for run in runs if run["status"] == "failed"} == {"ORDERS", "STOCK", "EXPENSES"}
    assert {run["cause"] for run in runs if run["status"] == "skipped"} == {"outage", "pause", "user_locked"}
    assert [run["status"] for run in runs if run["trigger"] == "retry"] == ["succeeded"]
    assert any(step.get("set_aside") for run in runs for step in run["steps"])
    assert [change["state"] for change in api.get("/changes")["items"]] == ["pending", "approved"]
    assert api.get("/alerts")["items"]
    assert api.get("/audit/verify")["faults"] == []
    report = api.get(f"/reports/due-times?since={min(run['due_at'] for run in runs if run['due_at'])[:10]}")
    assert (len(report["totals"]) >= 5, report["flagged"]) == (True, [])
    assert list(folder.glob("real*")) == []

    environment = fresh_demo.environment | {"PYTHONPATH": str(Path(__file__).parents[2])}
    again = subprocess.run([sys.executable, "-m", "docs.demo"], cwd=folder, env=environment, capture_output=True)
    assert b"already running" in again.stderr
    assert api.get("/integrations/ORDERS")["code"] == "ORDERS"


@pytest.fixture(scope="module")
def installation(browser, fresh_demo):
    installation = fresh_demo
    with MailServer() as mail:
        tour.add_awkward_things(installation.api, mail)
        with browser.new_context(base_url=installation.url) as context:
            page = context.new_page()
            enter(page, installation, "administrator")
            installation.pages, installation.dialogs = tour.stops(page, installation.api)
        yield installation


@pytest.fixture
def page(page):
    """As a script of the page, axe is compiled once and not for each address."""
    page.add_init_script(f"window.loadAxe = function () {{ {Axe().axe_script}\n}}")
    return page


def enter(page, installation, name):
    sign_in(page, name, installation.passwords[name])
    page.get_by_role("heading", name="Dashboard").wait_for()


def scrolls(page):
    return [f"scrolls sideways at {page.viewport_size['width']} px"] if page.evaluate(SCROLLS) else []


def inaccessible(page, within):
    """Only colours differ between the themes, so the dark one is checked for contrast alone."""
    found = page.evaluate(AXE, [within, None])
    page.emulate_media(color_scheme="dark")
    found += [f"dark {fault}" for fault in page.evaluate(AXE, [within, ["color-contrast"]])]
    page.emulate_media(color_scheme="light")
    return found


def faults_of(page, stops, look):
    """`look` is told whether an address is the first of its route, since axe need see only one."""
    faults, seen = [], set()
    page.on("console", lambda message: message.type == "error" and faults.append((page.url, message.text)))
    for address, route in stops.items():
        faults += [(address, fault) for fault in look(address, is_first=route not in seen)]
        seen.add(route)
    assert len(seen) > 30
    return faults


def test_pages_are_accessible_quiet_and_fit_a_phone(page, installation):
    def look(address, *, is_first):
        found = []
        page.goto(address)
        # First at the size that the last page left, which spares a layout.
        for size in (PHONE, WIDE) if page.viewport_size == PHONE else (WIDE, PHONE):
            if size != page.viewport_size:
                page.set_viewport_size(size)
            found += scrolls(page)
            if is_first and size == WIDE:
                # The sidebar is the same everywhere, so it is checked with the dashboard.
                found += inaccessible(page, "html" if address == "/" else "main")
        return found

    page.set_viewport_size(WIDE)
    assert look("/sign-in/", is_first=True) == []
    page.set_viewport_size(WIDE)
    enter(page, installation, "administrator")
    assert faults_of(page, installation.pages, look) == []


def test_dialogs_are_too(page, installation):
    def look(address, *, is_first):
        tour.open_dialog(page, address)
        found = scrolls(page) + (inaccessible(page, "dialog") if is_first else [])
        page.keyboard.press("Escape")
        return found

    page.set_viewport_size(PHONE)
    enter(page, installation, "administrator")
    page.goto("/settings/")
    assert faults_of(page, installation.dialogs, look) == []


@pytest.mark.parametrize("role", [role for role in Role if role != Role.ADMINISTRATOR])
def test_no_role_is_offered_what_it_would_be_refused(installation, role):
    def allowed(address):
        ability = getattr(resolve(urlsplit(address).path).func, "ability", None)
        return not ability or allows([role], ability)

    name = role.name.lower()
    with installation.signed_in(name, installation.passwords[name]) as client:
        assert client.get("/").status_code == 200
        pages = {
            address: client.get(address, follow_redirects=True).text for address in filter(allowed, installation.pages)
        }
    offers = {
        (address, unescape(offer))
        for address, html in pages.items()
        for offer in re.findall(r'(?:href|hx-get|hx-post)="(/(?!static/)[^"]*)"', html)
    }

    assert len(offers) > 100
    assert [(address, offer) for address, offer in offers if not allowed(offer)] == []
