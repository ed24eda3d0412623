"""The output of real Slurm daemons, whole and with evidence taken away."""

import csv
from datetime import datetime

import pytest
import yaml
from harness import CORPUS, ask, fits, needs_shared, proven, run
from slurm import INCIDENTS

CASES = sorted(CORPUS.glob("slurm*/*/case.yaml")) + sorted(INCIDENTS.glob("*/case.yaml"))


def usable_files(name):
    """sacct's default columns have no times, so that file is refused when it is named."""
    return [
        f for f in sorted((INCIDENTS / name / "logs").iterdir()) if f.name != "sacct-default.txt"
    ]


@pytest.mark.parametrize("case", CASES, ids=lambda path: "-".join(path.parts[-4:-1:2]))
def test_exactly_the_known_faults_are_found_and_a_replay_has_none(case):
    known = yaml.safe_load(case.read_text())
    expected = known["expect"] + (
        known.get("allow", []) if case.is_relative_to(CORPUS / "slurm-current") else []
    )
    inputs = ("--tz", "UTC", "--strict", case.parent / "logs")
    findings = ask("check", *inputs)["findings"]
    assert len(findings) == len(expected)
    assert all(any(fits(entry, finding) for finding in findings) for entry in expected)
    assert ask("replay", *inputs)["verdict"] == "pass"


@needs_shared
@pytest.mark.parametrize("name", ["clean", "double-spool-wipe", "near-miss-stale-state", "preempt"])
def test_the_timeline_has_every_hold_that_the_jobs_recorded(name):
    def near(text, earliest, latest):
        time = datetime.fromisoformat(text).timestamp() * 1000
        return int(earliest) - 2000 <= time <= int(latest or earliest) + 2000

    lines = (INCIDENTS / name / "truth/holds.tsv").read_text().splitlines()
    truth = list(csv.DictReader(lines, delimiter="\t"))
    holds = [h for h in ask("timeline", INCIDENTS / name / "logs")["holds"] if h["gpu"]]
    assert len(holds) == len(truth)
    for true in truth:
        assert any(
            all(hold[key] == true[key] for key in ("job", "node", "gpu"))
            and near(hold["start"], true["start_ms"], None)
            and near(hold["end"], true["end_ms"], true.get("end_latest_ms"))
            for hold in holds
        ), true


@needs_shared
@pytest.mark.parametrize("name", ["clean", "clean-default", "near-miss-stale-state"])
def test_less_evidence_never_makes_a_fault(name):
    files = usable_files(name)
    for file in files:
        for inputs in ([file], [other for other in files if other != file]):
            assert ask("check", "--tz", "UTC", *inputs)["findings"] == [], inputs


@needs_shared
@pytest.mark.parametrize("name", ["double-down-resume", "double-node-down", "double-spool-wipe"])
def test_without_slurmd_logs_a_forced_resume_is_unknown_not_clean(name):
    files = [file for file in usable_files(name) if not file.name.startswith("slurmd-")]
    report = ask("check", "--tz", "UTC", *files)
    assert report["verdict"] == "unknown"
    assert {finding["check"] for finding in report["findings"]} == {"double-allocation"}


def test_the_timeline_tells_what_a_restore_of_old_state_did():
    told = run("timeline", CORPUS / "slurm/near-miss-stale-state/logs", status=0).stdout
    assert "job=4" in next(line for line in told.splitlines() if "id-reused" in line)
    assert "job 1 to be running, though it had ended at 05:26:18" in told


def test_the_controllers_log_alone_proves_a_restart_that_forgot_gpus():
    inputs = ("--tz", "UTC", CORPUS / "slurm/double-grestypes/logs/slurmctld.log")
    findings = proven(ask("check", *inputs))
    assert [(f["jobs"], f["node"], f["gpu"], f["cause"]) for f in findings] == [
        (["3", "1"], "gpu01", "0", "controller-restart"),
        (["4", "2"], "gpu03", "0", "controller-restart"),
        (["4", "2"], "gpu03", "1", "controller-restart"),
    ]
    assert any("no plugin configured" in line["text"] for line in findings[0]["evidence"])
    assert ask("replay", *inputs)["verdict"] == "pass"
