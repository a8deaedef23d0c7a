import ast
import re
from pathlib import Path

import pytest
from django.apps import apps

from console.audit.models import Entry
from console.common.errors import Conflict
from console.connections.encryption import decrypt, encrypt
from console.connections.models import Connection, RuntimeSettings
from console.installation import keys, rotation
from console.installation.keys import Key
from console.runtimes import Runtime
from tests.installation.conftest import refusal, stop
from tests.support.clients import signed_in

SECRETS = {"password": "hunter2"}


@pytest.fixture
def start(db, settings, monkeypatch):
    """A part starts with these keys in its environment."""
    settings.SECRET_KEY_FALLBACKS = []  # so that the fixture puts back what `use` changes

    def start(encryption="old", secret="secret"):
        for key, listed in [(Key.ENCRYPTION, encryption), (Key.SECRET, secret)]:
            monkeypatch.setenv(key.variable, listed)
            key.use(listed.split(","))
        keys.require_match()

    return start


def store_secrets():
    connection = Connection.objects.create(code="erp", secrets=encrypt(SECRETS))
    RuntimeSettings.objects.create(connection=connection, runtime=Runtime.objects.get(), secrets=encrypt(SECRETS))


def stored_secrets():
    return [decrypt(model.objects.get().secrets) for model in (Connection, RuntimeSettings)]


@pytest.mark.parametrize("key", Key)
def test_a_part_with_another_key_is_refused_and_told_which(start, key):
    start()
    with pytest.raises(Conflict, match=f"other keys than the {key} key in {key.variable}\\."):
        start(**{key: "other"})
    start()


def test_each_part_checks_as_it_starts(installation):
    installation.environment["TICKWELL_ENCRYPTION_KEY"] = "first"
    assert "TICKWELL_BROKER_URL" in refusal(installation, "worker")
    del installation.environment["TICKWELL_ENCRYPTION_KEY"]
    for part in ["serve", "web", "scheduler", "worker"]:
        assert f"other keys than the encryption key in {installation.home}" in refusal(installation, part)


def test_several_machines_change_keys_in_steps_that_each_leave_all_readable(start, admin):
    start()
    store_secrets()
    browser = signed_in(admin)
    with pytest.raises(Conflict, match="no new key"):
        rotation.rotate()
    start("old,new", "secret,newer")
    start()  # nothing is written under the new ones yet
    start("new,old", "newer,secret")
    assert browser.get("/settings/").status_code == 200
    for lacking in [("old", "secret"), ("new", "newer")]:
        with pytest.raises(Conflict):
            start(*lacking)

    start("new,old", "newer,secret")
    assert rotation.rotate() == (list(Key), [])
    start("new", "newer")
    assert stored_secrets() == [SECRETS, SECRETS]
    assert Entry.objects.last().action == "keys.rotate"


@pytest.mark.parametrize("steps", range(6))
def test_a_rotation_of_key_files_can_be_interrupted_anywhere(db, settings, tmp_path, monkeypatch, steps):
    settings.HOME, settings.EMBEDDED, settings.SECRET_KEY_FALLBACKS = tmp_path, True, []
    for key in Key:
        key.store(["old"])
    store_secrets()
    allowed = iter(range(steps))

    def interruptible(function):
        def step(*arguments):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            return function(*arguments)

        return step

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Key, "store", interruptible(Key.store))
        patch.setattr(rotation, "encrypt", interruptible(encrypt))
        rotation.rotate()
    for _ in range(2):
        for key in Key:
            key.use(key.file.read_text().split(","))
        keys.require_match()
        assert stored_secrets() == [SECRETS, SECRETS]
        rotation.rotate()
    assert [len(key.file.read_text()) for key in Key] == [64, 64]


def test_a_lost_key_can_be_given_up_and_what_it_held_is_named(start):
    start()
    store_secrets()
    with pytest.raises(Conflict, match="--lost"):
        start("new")
    assert rotation.rotate(lost=True).unreadable == ["connection erp", "runtime settings erp on default"]
    start("new")
    start("new,old")  # it turns up after all
    assert stored_secrets() == [SECRETS, SECRETS]


def test_one_machine_changes_both_keys_with_one_command(installation, payroll):
    serve = installation.serve()
    api = installation.administrator()
    first, old = payroll.set_up(api), {key.read_text() for key in installation.home.glob("*.key")}
    assert "Stop it first" in refusal(installation, "rotate_keys")
    stop(serve)
    installation.run("rotate_keys")
    assert not any(key in file.read_text() for key in old for file in installation.home.glob("*.key"))
    installation.serve()
    payroll.check_carries_on(api, first)


def test_whatever_is_encrypted_is_kept_in_a_field_that_rotation_finds():
    """Each call of `encrypt` must be assigned to an attribute or keyword, and all fields of that name be marked."""
    names = set()
    root = Path(__file__).parents[2]
    for path in [path for package in ("console", "schedules", "runs") for path in (root / package).rglob("*.py")]:
        if "encrypt(" not in (source := path.read_text()) or path.name in ("encryption.py", "rotation.py"):
            continue
        if not re.search(r"console\.connections(\.| import .*)encryption", source):
            continue  # PGP's, which is for files
        tree = ast.parse(source)
        given = {}
        for node in ast.walk(tree):
            if isinstance(node, ast.keyword):
                given[node.value] = node.arg
            elif isinstance(node, ast.Assign):
                target, value = node.targets[0], node.value
                pairs = zip(getattr(target, "elts", [target]), getattr(value, "elts", [value]), strict=False)
                given |= {value: getattr(target, "attr", None) for target, value in pairs}
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        names |= {given.get(call) for call in calls if ast.unparse(call.func).split(".")[-1] == "encrypt"}

    found = rotation.encrypted_fields()
    assert names == {field.name for field in found}
    alike = {field for model in apps.get_models() for field in model._meta.fields if field.name in names}
    plain = {(field.model._meta.app_label, field.name) for field in alike.difference(found)}
    assert plain == {("tables", "content"), ("seals", "content")}  # which only share a name with a change's
