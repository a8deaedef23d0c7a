import subprocess
import sys
from pathlib import Path

from tests.support.demo import demo


def test_the_demo_has_a_whole_history_and_leaves_the_real_installation_alone(tmp_path):
    real = tmp_path / "real"
    with demo(tmp_path, TICKWELL_HOME=str(real), TICKWELL_DATABASE_URL=f"sqlite:///{real}.sqlite3") as installation:
        api = installation.api
        runs = api.get("/runs?limit=1000")["items"]

        assert list(installation.passwords) == ["administrator", "developer", "user", "monitor", "auditor", "viewer"]
        assert {run["integration"] for run in runs if run["status"] == "failed"} == {"ORDERS", "STOCK"}
        assert {run["cause"] for run in runs if run["status"] == "skipped"} == {"outage", "pause", "user_locked"}
        assert [run["status"] for run in runs if run["trigger"] == "retry"] == ["succeeded"]
        assert any(step.get("set_aside") for run in runs for step in run["steps"])
        assert api.get("/audit/verify")["faults"] == []
        report = api.get(f"/reports/due-times?since={min(run['due_at'] for run in runs if run['due_at'])[:10]}")
        assert (len(report["totals"]) >= 5, report["flagged"]) == (True, [])
        assert list(tmp_path.glob("real*")) == []

        environment = installation.environment | {"PYTHONPATH": str(Path(__file__).parents[2])}
        again = subprocess.run([sys.executable, "-m", "docs.demo"], cwd=tmp_path, env=environment, capture_output=True)
        assert b"already running" in again.stderr
        assert api.get("/integrations/ORDERS")["code"] == "ORDERS"
