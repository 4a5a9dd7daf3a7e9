"""The alerts on standbys and backups, as Prometheus evaluates them.

test_standby.py and test_backups.py check that a real cluster gives these metrics.
"""

import json
import shutil
import subprocess

import pytest
from harness import BUILD

# Three hours, in Prometheus's notation: the first value, the step, and the number of minutes.
HEALTHY = {
    "berth_up": "1+0x180",
    "berth_standbys_ready": "1+0x180",
    "berth_leader_epoch": "4+0x170 5+0x9",
    "berth_backup_failing": "0+0x180",
    "berth_backup_interval_seconds": "1800+0x180",
    "berth_backup_last_success_timestamp_seconds": "0+60x180",
}


@pytest.mark.parametrize(
    ("changed", "alert"),
    [
        ({}, None),
        ({"berth_standbys_ready": "1+0x177 0+0x2"}, None),
        ({"berth_standbys_ready": "1+0x170 0+0x9"}, "BerthNoStandby"),
        ({"berth_leader_epoch": "4+0x170 5+1x9"}, "BerthLeaderKeepsChanging"),
        ({"berth_backup_failing": "0+0x140 1+0x39"}, "BerthBackupsFail"),
        ({"berth_backup_last_success_timestamp_seconds": "0+0x180"}, "BerthBackupOverdue"),
    ],
)
def test_only_the_alert_for_the_trouble_fires(tmp_path, changed, alert):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed: scripts/setup browser")
    series = [{"series": name, "values": values} for name, values in (HEALTHY | changed).items()]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "180m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    rules = str(BUILD / "share/berth/alerts.yml")
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": [rules], "tests": [test]}))
    done = subprocess.run(
        ["promtool", "test", "rules", tmp_path / "test.json"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
