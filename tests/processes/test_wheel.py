import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import django
import httpx2
import pytest

from tests.support.installation import Installation, eventually

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_wheel_runs_the_sample_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=CHECKOUT, check=True
    )
    venv.create(tmp_path / "env")
    subprocess.run(
        [*pip, "--python", tmp_path / "env", "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl")], check=True
    )
    # The dependencies are borrowed from this environment. Its own .pth files, which lead to the checkout, are not read.
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env"})
    Path(paths["purelib"], "dependencies.pth").write_text(str(Path(django.__file__).parents[1]))

    with Installation(
        tmp_path / "home", [shutil.which("tickwell", path=paths["scripts"])], PYTHONPATH=""
    ) as installation:
        installation.serve()
        api = installation.administrator()
        run = api.post(f"/integrations/{api.post('/sample')['code']}/runs")
        eventually(lambda: api.get(f"/runs/{run['id']}")["status"] == "succeeded")
        assert "ALDER TIMBER" in (installation.home / "sample/outbox" / f"suppliers-{run['id']}.csv").read_text()
        for page in ["/sign-in/", "/static/css/tickwell.css", "/static/icons.svg", "/api/v1/docs"]:
            assert httpx2.get(installation.url + page, trust_env=False).status_code == 200
        with installation.signed_in() as browser:
            assert "/manual/reference/steps/" in browser.get("/manual/").text
            assert browser.get("/manual/images/dashboard.png").content.startswith(b"\x89PNG")
    assert not Path(paths["purelib"], "console/docs/demo").exists()
