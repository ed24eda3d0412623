"""`diagnose`: the defects that it names, and those that it must not."""

import os
from itertools import combinations

import pytest
import yaml
from harness import CORPUS, ask, native, run
from simulated import DEFECTS, demand, play

SEEDS = range(int(os.environ.get("LEASETRACE_SEEDS", "2")))
COMBINATIONS = [
    list(some) for size in range(len(DEFECTS) + 1) for some in combinations(DEFECTS, size)
]
SIMULATED = sorted(set((CORPUS / "manager").iterdir()) - {CORPUS / "manager/every-check"})
THREE_BUGS = CORPUS / "manager/three-bugs/logs"


def diagnose(scene):
    return ask("diagnose", "-", stdin=native(scene), status=0)


@pytest.mark.parametrize("case", SIMULATED, ids=lambda case: case.name)
def test_every_decision_of_a_simulated_manager_is_reproduced(case):
    result = ask("diagnose", case / "logs", status=0)
    assert result["defects"] == yaml.safe_load((case / "case.yaml").read_text())["defects"]
    assert result["reproduced"] == result["decisions"] > 100
    assert (result["policy"], result["unexplained"]) == ("ours", [])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("planted", COMBINATIONS, ids=lambda some: "+".join(some) or "none")
def test_every_combination_of_defects(tmp_path, planted, seed):
    result = ask("diagnose", play(tmp_path / "m.log", demand(seed, 200), planted))
    # A lease that keeps the victim's name is not written either, so the smallest set has only that.
    hidden = ["lease-not-written"] * ("lease-not-updated" in planted)
    assert result["defects"] == [defect for defect in planted if defect not in hidden]
    assert result["reproduced"] == result["decisions"] >= 200
    assert result["unexplained"] == []
    assert (result["reproduced_without_defects"] == result["decisions"]) == (not planted)


def test_each_defect_has_its_first_decision_and_what_its_fix_removes():
    findings = ask("check", THREE_BUGS)["findings"]
    details = {detail["defect"]: detail for detail in ask("diagnose", THREE_BUGS)["details"]}
    assert {
        name: {findings[i - 1]["check"] for i in detail["removes"]}
        for name, detail in details.items()
    } == {
        "ignore-preference": {"preference-violation"},
        "lease-not-written": {"double-allocation", "missing-lease"},
        "unranked-preemption": {"wrong-victim"},
    }
    first = details["ignore-preference"]["first_decision"]
    assert first["evidence"][0]["text"].endswith("assign job=job-5 gpu=gpu-0")
    assert "without this defect it gets gpu-1" in first["message"]
    text = run("diagnose", THREE_BUGS).stdout
    assert all(
        detail["fix"] in text and detail["first_decision"]["message"] in text
        for detail in details.values()
    )


def test_a_fault_that_no_defect_gives_is_listed_apart(tmp_path):
    log = play(tmp_path / "m.log", demand(0, 100), ["ignore-preference"])
    with log.open("a") as file:
        file.write(
            native("90000 submit job=odd types=T4\n90000 assign job=odd gpu=g0\n90001 end job=odd")
        )
    result, findings = ask("diagnose", log), ask("check", log)["findings"]
    assert result["defects"] == ["ignore-preference"]
    assert [findings[i - 1]["check"] for i in result["unexplained"]] == ["ineligible-placement"]
    assert "no known defect of an allocator explains" in run("diagnose", log).stdout


def test_another_policy_is_no_defect_and_is_reproduced_once_it_is_given(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("placement: [tier]\nvictims: [victim-priority, fewest-victims, tier]\n")
    log = play(tmp_path / "m.log", demand(0, 200, load=0.5), [], "--policy", policy)
    result = ask("diagnose", log)
    assert (result["defects"], result["policy"]) == ([], "different")
    assert "too different" in result["note"] and result["note"] in run("diagnose", log).stdout
    result = ask("diagnose", "--policy", policy, log)
    assert (result["policy"], result["reproduced"]) == ("ours", result["decisions"])


def test_a_defect_is_still_named_under_another_policy(tmp_path):
    policy = tmp_path / "policy.yaml"
    policy.write_text("placement: [tier]\n")
    log = play(
        tmp_path / "m.log", demand(0, 300, load=0.5), ["lease-not-written"], "--policy", policy
    )
    result = ask("diagnose", log)
    assert (result["defects"], result["policy"]) == (["lease-not-written"], "different")


PREEMPTION = """
    0 gpu gpu=g0
    1 submit job=low
    1 assign job=low gpu=g0
    1 lease job=low gpu=g0 expires=900
    10 submit job=high priority=5
    10 preempt job=low by=high
    {}
    100 end job=high
    100 release gpu=g0
"""


@pytest.mark.parametrize(
    ("start", "defects"),
    [
        ("10 release gpu=g0\n10 assign job=high gpu=g0", ["lease-not-written"]),
        ("10 assign job=high gpu=g0", ["lease-not-updated"]),
        ("10 release gpu=g0\n10 assign job=high gpu=g0\n12 lease job=high gpu=g0 expires=900", []),
        ("10 assign job=high gpu=g0\n12 lease job=high gpu=g0 expires=900", []),
        ("10 release gpu=g0\n10 assign job=high gpu=g0\n12 end job=high", []),
    ],
)
def test_a_missing_lease_is_told_from_a_late_one(start, defects):
    assert diagnose(PREEMPTION.format(start))["defects"] == defects


@pytest.mark.parametrize(
    ("between", "asked", "defects"),
    [
        ("", 24000, ["memory-not-reserved"]),
        ("", 8000, []),
        ("", 40000, []),  # it would not have fitted alone either
        ("5 restart", 24000, []),  # the scheduler may have forgotten the first job
    ],
)
def test_memory_on_a_scheduler_of_another_kind(between, asked, defects):
    result = diagnose(f"""
        0 node node=n0 gpus=4 mem_mb=32000
        1 submit job=a host_mem_mb=24000
        1 assign job=a nodes=n0:1 leased=true
        {between}
        9 submit job=b host_mem_mb={asked}
        9 assign job=b nodes=n0:1 leased=true
        60 end job=a
        60 end job=b
    """)
    assert (result["defects"], result["policy"]) == (defects, "unknown")


@pytest.mark.parametrize(
    ("got", "defects", "hints"),
    [
        ("0", [], ["ignore-preference"]),
        ("000", ["ignore-preference"], []),
        ("000111", [], ["ignore-preference"]),
        ("111", [], []),
    ],
)
def test_under_another_policy_bad_choices_must_be_the_rule(got, defects, hints):
    scene = "0 gpu gpu=g0,g1\n"
    for job, gpu in enumerate(got):
        time = 100 * job + 10
        scene += f"{time} submit job={job} prefer_gpus=g1\n{time} assign job={job} gpu=g{gpu} leased=true\n"
        scene += f"{time + 50} end job={job}\n"
    result = diagnose(scene)
    assert (result["defects"], result["hints"]) == (defects, hints)


def test_a_cause_that_the_checks_know_is_passed_on():
    scene = """
        0 gpu gpu=g0
        1 submit job=a
        1 assign job=a gpu=g0 leased=true
        9 submit job=b
        9 note job=b check=double-allocation cause=state-lost text="the spool was wiped"
        9 assign job=b gpu=g0 leased=true
        60 end job=a
    """
    assert "#1: the spool was wiped" in run("diagnose", "-", stdin=native(scene)).stdout


def test_without_requests_it_says_what_to_collect():
    result = diagnose("1 assign job=a gpu=g0\n2 assign job=b gpu=g0\n60 end job=a")
    assert (result["defects"], result["decisions"], result["compared"]) == ([], 2, 0)
    assert result["unexplained"] == [1] and "collect" in result["note"]


def test_a_lease_left_from_an_earlier_run_explains_a_passed_over_gpu():
    result = diagnose("""
        0 gpu gpu=g0,g1
        1 submit job=low prefer_gpus=g0
        1 assign job=low gpu=g0
        1 lease job=low gpu=g0 expires=900
        10 preempt job=low
        12 assign job=low gpu=g1
        12 lease job=low gpu=g1 expires=900
        13 release job=low gpu=g0
    """)
    assert (result["reproduced"], result["unexplained"]) == (2, [])
