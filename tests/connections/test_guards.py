import pytest

from console.connectors.egress_policy import is_link_local, is_own


@pytest.mark.parametrize(
    "host",
    [
        *["169.254.0.1", "169.254.0.1.", "0xA9FE0001", "2851995649", "0251.0376.0.1", "169.254.1"],
        *["fe80::1", "[FE80::1%eth0]", "::ffff:169.254.0.1", "64:ff9b::a9fe:1", "fd00:ec2::1"],
    ],
)
def test_link_local_in_any_spelling(host):
    assert is_link_local(host)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1", "10.0.0.5", "169.253.0.1", "erp.example", "", "é\x00"])
def test_other_hosts_are_not_link_local(host):
    assert not is_link_local(host)


@pytest.fixture
def home(settings, tmp_path):
    settings.HOME = tmp_path / "home"
    (settings.HOME / "sample").mkdir(parents=True)
    (settings.HOME / "secret.key").write_text("key")
    return settings.HOME


def test_the_home_folder_is_off_limits_by_any_name(home, tmp_path):
    (tmp_path / "soft").symlink_to(home / "secret.key")
    (tmp_path / "door").symlink_to(home)
    (home / "sample/hard").hardlink_to(home / "secret.key")
    names = ["home", "home/secret.key", "home/new.key", "home/sample/../secret.key", "home/sample/hard"]
    assert all(is_own(tmp_path / name) for name in [*names, "soft", "door", "door/secret.key"])


def test_the_sample_and_ordinary_files_are_not(home, tmp_path):
    (tmp_path / "a.csv").touch()
    (tmp_path / "b.csv").hardlink_to(tmp_path / "a.csv")
    assert not any(is_own(tmp_path / name) for name in ["", "b.csv", "home/sample", "home/sample/out/new.csv"])


def test_the_database_and_proc_are_off_limits_wherever_home_is(tmp_path, monkeypatch):
    (database := tmp_path / "tickwell.db").touch()
    (tmp_path / "hard").hardlink_to(database)
    (tmp_path / "home").mkdir()
    monkeypatch.setattr("console.connectors.egress_policy._locate", lambda: (tmp_path / "home", str(database)))
    assert all(is_own(tmp_path / name) for name in ["tickwell.db", "tickwell.db-wal", "hard", "/proc", "/proc/version"])
    assert not any(is_own(tmp_path / name) for name in ["tickwell.db.csv", "/processed/a.csv"])
