import pytest

from tests.configuration.conftest import company, texts
from tests.support.installation import Forked, migrated

pytestmark = pytest.mark.slow


def test_a_folder_is_applied_and_exported_here_and_from_another_machine(tmp_path):
    folder, out = tmp_path / "config", tmp_path / "out"
    for (path, text), encoding in zip(texts(company()).items(), ["utf-16", "utf-8-sig"] * 4, strict=False):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding, newline="\r\n")
    (folder / ".gitlab-ci.yml").write_text("stages: [apply]")
    (folder / "README.md").write_text("Ours")
    with migrated(tmp_path / "home", Forked) as site, Forked(tmp_path / "laptop") as laptop:
        token = site.administrator().client.headers["Authorization"].removeprefix("Bearer ")
        assert "Set TICKWELL_TOKEN" in site.run("apply", folder, check=False).stderr
        site.environment["TICKWELL_TOKEN"] = laptop.environment["TICKWELL_TOKEN"] = token
        said = site.run("apply", folder).stdout
        assert "+ integrations/A.yaml\n" in said
        assert said.endswith("Applied: 7 new, 0 changed, 0 unchanged.\n")
        del site.environment["TICKWELL_TOKEN"]
        assert "7 new or changed" in site.run("export", out).stdout

        site.serve("web")
        assert "0 new or changed" in laptop.run("export", out, "--url", site.url).stdout
        file = out / "integrations/C.yaml"
        file.write_text(file.read_text().replace("Hello", "Goodbye"))
        said = laptop.run("apply", out, "--dry-run", "--url", site.url).stdout
        assert "~ integrations/C.yaml\n    steps › hello › text: Hello → Goodbye\n" in said
        assert said.endswith("Nothing was applied.\n")
        file.write_text(file.read_text() + "labls: [x]\n")
        refused = laptop.run("apply", out, "--url", site.url, check=False)
        assert (refused.returncode, "integrations/C.yaml: labls: There is no such field" in refused.stderr) == (1, True)
        assert not (laptop.home / "tickwell.sqlite3").exists()
