"""The whole gate, on a manager whose policy is not the built-in one."""

import json
import os
import shlex
import subprocess
import sys

import pytest
import yaml
from harness import ROOT, ask, run

FLEETD = ROOT / "tests/fleetd"
FORMAT = ROOT / "examples/formats/fleetd.yaml"
OLD_FORMAT = FLEETD / "first-release.yaml"
ADAPTER = ["--allocator", shlex.join([sys.executable, "-B", str(FLEETD / "adapter.py")])]
VICTIMS = ["victim-priority", "fewest-victims", "latest-start"]


@pytest.fixture
def policy(tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text(json.dumps({"victims": VICTIMS, "start_within": "2m"}))
    return ["--policy", path]


def day(folder, seed=7, bugs="", format_file=FORMAT):
    """The options that read a simulated log."""
    log = folder / "fleetd.log"
    command = [sys.executable, "-B", FLEETD / "sim.py", str(seed)]
    log.write_bytes(subprocess.check_output(command, env={**os.environ, "BUGS": bugs}))
    return ["--format", format_file, log]


@pytest.mark.parametrize("format_file", [FORMAT, OLD_FORMAT], ids=["new", "old"])
def test_the_mended_manager_passes_under_its_own_policy(tmp_path, policy, format_file):
    log = day(tmp_path, format_file=format_file)
    assert run("check", "--strict", *policy, *log, status=0)
    assert ask("replay", *ADAPTER, *log)["replayed"]["findings"] == {"wrong-victim": 2}
    result = ask("replay", *ADAPTER, *policy, "--vary", 4, *log)
    assert (result["verdict"], result["first_divergence"]) == ("pass", None)
    assert result["variations"] == {"replayed": 4, "worst": None}


@pytest.mark.parametrize(
    ("bug", "checks"),
    [
        ("pref", {"preference-violation"}),
        ("lease", {"missing-lease", "double-allocation"}),
        ("victim", {"wrong-victim"}),
        ("lostvictim", {"starved-job"}),
        ("hol", {"starved-job"}),
        ("renew", {"expired-lease"}),
        ("sharemem", {"memory-overcommit", "double-allocation"}),
    ],
)
def test_each_bug_fails_the_replay_for_its_own_reason(tmp_path, policy, bug, checks):
    log = day(tmp_path, format_file=OLD_FORMAT)
    result = ask("replay", *ADAPTER, *policy, *log, env={"BUGS": bug})
    assert (result["verdict"], set(result["replayed"]["findings"])) == ("fail", checks)


def test_a_variation_finds_what_the_record_does_not_and_becomes_a_test(tmp_path, policy):
    log, case, buggy = day(tmp_path, seed=2), tmp_path / "case", {"BUGS": "pref"}
    assert ask("replay", *ADAPTER, *policy, *log, env=buggy)["verdict"] == "pass"
    result = ask("replay", *ADAPTER, *policy, "--vary", 20, "-o", case, *log, env=buggy)
    assert result["verdict"] == "fail"
    assert set(result["variations"]["worst"]["replayed"]["findings"]) == {"preference-violation"}
    assert result["shrunk"]["after"]["jobs"] <= 3
    run("corpus", *ADAPTER, case, env=buggy, status=1)
    run("corpus", *ADAPTER, case, status=0)


@pytest.mark.parametrize("seed", [1, 2, 7])
def test_the_inferred_policy_leaves_the_bug_free_log_clean(tmp_path, seed):
    log, inferred = day(tmp_path, seed), tmp_path / "inferred.yaml"
    done = run("diagnose", "--infer-policy", "-o", inferred, *log, status=0)
    assert done.stdout == inferred.read_text()
    assert yaml.safe_load(done.stdout)["victims"] == VICTIMS
    run("check", "--policy", inferred, *log, status=0)


def test_diagnose_explains_the_clashes_on_shared_gpus(tmp_path, policy):
    result = ask("diagnose", *policy, *day(tmp_path, bugs="lease"))
    assert (result["defects"], result["unexplained"]) == (["lease-not-written"], [])


def test_priorities_are_shown_as_the_log_has_them(tmp_path, policy):
    log = day(tmp_path, bugs="victim")
    findings = ask("check", *policy, *log)["findings"]
    lower = next(finding for finding in findings if finding["cause"] == "lower-priority")
    assert lower["explanation"] == "victims of priority 3 would have done, in place of 1"
    assert "priority=4" in run("explain", "--job", "nb-1000", *log).stdout
    rows = ask("sql", "select distinct priority from jobs order by 1", *log)["rows"]
    assert [row["priority"] for row in rows] == [0, 1, 2, 3, 4]
