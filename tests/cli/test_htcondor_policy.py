"""Rank, Requirements, RequireGPUs and preemption, through the ClassAd evaluator."""

from dataclasses import replace

import pytest
from batch import epoch
from condor import (
    A,
    B,
    C,
    Run,
    answer,
    epochs,
    event_log,
    findings,
    machine,
    negotiator_log,
    preempting,
    queue,
    start_log,
    user_log,
)
from harness import coverage

BY_MEMORY = {"Rank": "TARGET.GPUs_GlobalMemoryMb"}
SMALL = Run("1.0", 100, 200, ad=BY_MEMORY)
BIG_SLOT = "slot1_1@ep2.test"


def judged(folder, *runs, slots, **files):
    return findings(folder, log=event_log(*runs), ads=epochs(*runs), slots=slots, **files)


def two_hosts(**big):
    return machine() + machine("ep2.test", (B,), 80000, **big)


def with_ad(run, **attributes):
    return replace(run, ad={**run.ad, **attributes})


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("0 - 100000 * Cpus - Memory", "best-fit-first"),
        ("RemoteOwner =?= UNDEFINED", "higher-rank-free"),
    ],
)
def test_a_rank_passed_over(tmp_path, setting, cause):
    log = negotiator_log((-50, f"NEGOTIATOR_PRE_JOB_RANK = {setting}"))
    assert judged(tmp_path, SMALL, slots=two_hosts(), negotiator=log) == [
        ("preference-violation", ["1.0"], cause, "proven")
    ]


def test_a_reused_claim_ignores_rank(tmp_path):
    (found,) = judged(tmp_path, Run("2.0", 10, 100), SMALL, slots=two_hosts())
    assert found[1:3] == (["1.0"], "claim-reuse")


@pytest.mark.parametrize(
    ("runs", "slots"),
    [
        ([SMALL, Run("2.0", 10, 150, (B,), BIG_SLOT)], two_hosts()),
        (
            [SMALL, Run("2.0", 150, 190, (B,), BIG_SLOT, ad={"JobCurrentStartDate": epoch(50)})],
            two_hosts(),
        ),
        ([with_ad(SMALL, Requirements='Machine == "ep1.test"')], two_hosts()),
        ([with_ad(SMALL, RequireGPUs="GlobalMemoryMb < Most", Most=20000)], two_hosts()),
        ([SMALL], two_hosts(Start='TARGET.Owner == "bob"')),
        ([SMALL], two_hosts(DaemonStartTime=epoch(150), MyCurrentTime=epoch(160))),
        ([with_ad(SMALL, Rank="TARGET.GPUs_GlobalMemoryMb * random()")], two_hosts()),
        ([with_ad(SMALL, Rank="TARGET.Memory")], two_hosts(Memory=9000)),
    ],
    ids=[
        "busy",
        "moving-files",
        "requirements",
        "require-gpus",
        "start",
        "not-up",
        "random",
        "varying",
    ],
)
def test_the_better_gpu_was_not_to_be_had(tmp_path, runs, slots):
    assert judged(tmp_path, *runs, slots=slots) == []


@pytest.mark.parametrize(
    "slots", [two_hosts(Start="KeyboardIdle > 900"), two_hosts(State='"Drained"')]
)
def test_what_cannot_be_evaluated_is_only_suspected(tmp_path, slots):
    assert [found[3] for found in judged(tmp_path, SMALL, slots=slots)] == ["suspected"]


def test_one_users_log_does_not_show_that_a_gpu_was_free(tmp_path):
    files = {"log": user_log(SMALL), "queue": queue(150, SMALL), "slots": two_hosts()}
    assert [found[3] for found in findings(tmp_path, **files)] == ["suspected"]


@pytest.mark.parametrize(
    ("attributes", "confidence"),
    [
        ({"RequireGPUs": "GlobalMemoryMb >= 40000"}, ["proven"]),
        ({"Requirements": 'TARGET.Arch == "ppc64le"'}, ["suspected"]),
        ({"RequireGPUs": "GlobalMemoryMb >= 16000"}, []),
        ({"RequireGPUs": "siteFunction(GlobalMemoryMb)"}, []),
    ],
)
def test_a_gpu_that_the_job_ruled_out(tmp_path, attributes, confidence):
    found = judged(tmp_path, Run("1.0", 10, 50, ad=attributes), slots=machine())
    assert found == [("ineligible-placement", ["1.0"], "not-allowed", c) for c in confidence]


VICTIM = Run("1.0", 10, 101, evicted=1005, ad={"Class": 5})
WINNER = Run("3.0", 101, 150, user="cy", submitted=90, ad={"Class": 9})
RANKED = machine(gpus=(A, B), Rank="TARGET.Class")
BY_RANK = negotiator_log(*preempting(100, VICTIM, WINNER, ranks=(5, 9)))


def bystander(rank, user="ann"):
    return Run("2.0", 20, 200, (B,), "slot1_2@ep1.test", user=user, ad={"Class": rank})


def test_a_preemption_while_a_gpu_was_free(tmp_path):
    assert judged(tmp_path, VICTIM, WINNER, slots=RANKED, negotiator=BY_RANK) == [
        ("needless-preemption", ["1.0", "3.0"], "free-gpu", "proven")
    ]


def test_the_start_log_alone_names_a_preemption(tmp_path):
    log = start_log((100, "slot1_1: State change: preempting claim based on machine rank"))
    (found,) = judged(tmp_path, VICTIM, WINNER, slots=RANKED, StartLog=log)
    assert found[:2] == ("needless-preemption", ["1.0", "3.0"])


@pytest.mark.parametrize("code", [0, 1022], ids=["finished", "vacated-by-user"])
def test_a_job_that_left_by_itself_is_no_victim(tmp_path, code):
    left = replace(VICTIM, evicted=code)
    assert judged(tmp_path, left, WINNER, slots=RANKED, negotiator=BY_RANK) == []


def test_an_unexplained_eviction_limits_the_checks(tmp_path):
    assert judged(tmp_path, VICTIM, WINNER, slots=RANKED) == []
    assert "NegotiatorLog" in coverage(answer("check", tmp_path), "wrong-victim")["reason"]


@pytest.mark.parametrize(("rank", "wrong"), [(1, True), (5, False), (20, False)])
def test_the_victim_should_have_the_lowest_rank(tmp_path, rank, wrong):
    found = judged(tmp_path, VICTIM, WINNER, bystander(rank), slots=RANKED, negotiator=BY_RANK)
    assert found == [("wrong-victim", ["1.0", "3.0"], "lower-priority", "proven")] * wrong


def test_a_host_that_ranks_nobody_offers_no_victim(tmp_path):
    elsewhere = Run("2.0", 20, 200, (C,), BIG_SLOT)
    slots = machine(Rank="TARGET.Class") + machine("ep2.test", (C,))
    assert judged(tmp_path, VICTIM, WINNER, elsewhere, slots=slots, negotiator=BY_RANK) == []


def user_priorities(bob):
    heading = (
        "Last Priority Update: 3/1 10:00\n            Effective   Real\nUser Name   Priority\n"
    )
    return f"{epoch(80)}\n{heading}bob@test  {bob:.2f}  0.50\n"


@pytest.mark.parametrize(
    ("bob", "rule", "confidence"),
    [
        (9000, "RemoteUserPrio > 1.2 * SubmitterUserPrio", ["proven"]),
        (9000, "TotalJobRunTime > 60", ["suspected"]),
        (9000, "RemoteUserPrio < 1000", []),
        (50, "true", []),
    ],
)
def test_among_equal_ranks_the_worst_user_should_go(tmp_path, bob, rule, confidence):
    log = negotiator_log(
        (-50, f"PREEMPTION_REQUIREMENTS = {rule}"), *preempting(100, VICTIM, WINNER, users=(500, 5))
    )
    files = {"slots": machine(gpus=(A, B)), "negotiator": log, "userprio": user_priorities(bob)}
    found = judged(tmp_path, VICTIM, WINNER, bystander(0, "bob"), **files)
    assert found == [("wrong-victim", ["1.0", "3.0"], "lower-priority", c) for c in confidence]


@pytest.mark.parametrize(("users", "inverted"), [((5, 500), True), ((500, 5), False)])
def test_a_worse_user_may_not_preempt_a_better(tmp_path, users, inverted):
    log = negotiator_log(*preempting(100, VICTIM, WINNER, users=users))
    found = judged(tmp_path, VICTIM, WINNER, slots=machine(), negotiator=log)
    assert [f[0] for f in found] == ["priority-inversion"] * inverted


def test_unknown_user_priorities_are_no_inversion(tmp_path):
    log = start_log((100, "slot1_1: State change: preempting claim based on user priority"))
    assert judged(tmp_path, VICTIM, WINNER, slots=machine(), StartLog=log) == []
