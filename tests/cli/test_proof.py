"""What a proof and a clean verdict need, in the terms of the native log."""

import pytest
from harness import ask, at, coverage, native, run, summary

CLUSTER = "0 gpu gpu=a0 node=n1 type=A100; 0 gpu gpu=v0 node=n2 type=V100;"


def answer(command, scene, *options):
    return ask(command, "-", *options, stdin=native((CLUSTER + scene).replace(";", "\n")))


def verdicts(scene):
    return [(f["check"], f["confidence"]) for f in answer("check", scene)["findings"]]


@pytest.mark.parametrize(
    "part, clashes", [("gpu=v0", []), ("nodes=n2", []), ("gpu=a0", ["v0"]), ("nodes=n1", ["v0"])]
)
def test_a_run_holds_only_what_it_has_not_given_back(part, clashes):
    report = answer(
        "check",
        f"1 assign job=a gpu=a0,v0; 5 leave job=a {part}; 6 assign job=b gpu=v0;"
        "9 end job=b; 20 end job=a",
    )
    assert summary(report) == [("double-allocation", ["b", "a"], gpu, "proven") for gpu in clashes]


def test_a_clash_ends_when_the_holder_leaves():
    scene = "1 assign job=a gpu=a0,v0; 3 assign job=b gpu=v0; 5 leave job=a gpu=v0; 9 end job=b"
    (finding,) = answer("check", scene)["findings"]
    assert (finding["start"], finding["end"]) == (at(3), at(5))


@pytest.mark.parametrize("count, expected", [(2, []), (1, [("gpu-overcommit", "proven")])])
def test_unnamed_gpus_are_given_back_by_count(count, expected):
    scene = (
        f"0 node node=n3 gpus=4; 1 assign job=a nodes=n3:4; 5 leave job=a nodes=n3:{count};"
        "6 assign job=b nodes=n3:2; 9 end job=b; 20 end job=a"
    )
    assert verdicts(scene) == expected
    holds = answer("timeline", scene, "--job", "a")["holds"]
    assert {(h["count"], h["end"]) for h in holds} == {(count, at(5)), (4 - count, at(20))}


def test_a_run_that_shrank_is_replayed_at_its_first_size():
    scene = "1 assign job=a gpu=a0,v0; 5 leave job=a nodes=n2; 20 end job=a"
    assert answer("replay", scene)["verdict"] == "pass"


def test_a_leave_must_say_what_is_left():
    refused = run("check", "--strict", "-", stdin=native("1 assign job=a gpu=g\n2 leave job=a"))
    assert refused.returncode == 2
    assert ":2: this leave event has no gpu" in refused.stderr


@pytest.mark.parametrize(
    "withheld, confidence",
    [
        ("node=n1 expires=30", None),
        ("node=n1 expires=30 idle_only=true", None),
        ("node=n1 expires=30 doubt=true text=reserved", "suspected"),
        ("node=n1 expires=5", "proven"),
        ("node=n2", "proven"),
    ],
)
def test_a_withheld_node_is_no_better_place(withheld, confidence):
    scene = f"1 withhold {withheld}; 10 submit job=a prefer_types=A100; 10 assign job=a gpu=v0"
    assert verdicts(scene) == ([("preference-violation", confidence)] if confidence else [])


def preemption(cheap="", urgent="priority=9", more=""):
    """The job `dear` is preempted, where `cheap` may have been the better victim."""
    return (
        f"1 submit job=cheap priority=1 class=low {cheap}; 1 assign job=cheap gpu=a0;"
        f"2 submit job=dear priority=5 class=mid; 2 assign job=dear gpu=v0; {more};"
        f"60 submit job=urgent {urgent}; 60 preempt job=dear by=urgent; 60 assign job=urgent gpu=v0"
    )


WRONG = [("wrong-victim", "proven")]
BY_CLASS = "priority=0 preempts_by_class=true may_preempt="


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({}, WRONG),
        ({"cheap": "exempt_s=30"}, WRONG),
        ({"cheap": "exempt_s=300"}, []),
        ({"cheap": "maybe_exempt=true"}, [("wrong-victim", "suspected")]),
        ({"more": "3 withhold node=n1"}, []),
        ({"more": "3 withhold node=n1 idle_only=true"}, WRONG),
        ({"more": "3 coverage check=wrong-victim status=waived"}, []),
        ({"more": "3 coverage check=needless-preemption status=waived"}, WRONG),
        ({"urgent": BY_CLASS + "low,mid"}, WRONG),
        ({"urgent": BY_CLASS + "mid"}, []),
        ({"urgent": BY_CLASS + "low"}, [("priority-inversion", "proven")]),
    ],
)
def test_a_better_victim_must_be_one_that_could_be_preempted(changes, expected):
    assert verdicts(preemption(**changes)) == expected


@pytest.mark.parametrize("unnamed_until, verdict", [(10, "clean"), (12, "unknown")])
def test_clean_needs_nine_tenths_of_the_gpu_time(unnamed_until, verdict):
    report = answer(
        "check",
        f"0 assign job=a gpu=a0; 0 assign job=b nodes=n2:1; {unnamed_until} end job=b;90 end job=a",
    )
    assert report["verdict"] == verdict
    row = coverage(report, "double-allocation")
    assert (row["status"], row["runs_covered"], row["runs"]) == ("partial", 1, 2)


@pytest.mark.parametrize("ran, verdict", [("false", "clean"), ("true", "unknown")])
def test_a_job_that_ran_with_no_start_on_record_is_not_covered(ran, verdict):
    scene = f"0 assign job=a gpu=a0; 1 submit job=b; 50 end job=b ran={ran}; 90 end job=a"
    assert answer("check", scene)["verdict"] == verdict


def test_a_check_with_nothing_to_judge_is_not_called_checked_and_is_no_blind_spot():
    idle = answer("check", "1 submit job=a; 1 assign job=a gpu=a0", "--require", "wrong-victim")
    row = coverage(idle, "wrong-victim")
    assert (idle["verdict"], row["status"], row["runs"]) == ("clean", "not-checked", 0)
    assert row["reason"].startswith("nothing to judge")
    row = coverage(answer("check", preemption()), "wrong-victim")
    assert (row["status"], row["runs_covered"], row["runs"]) == ("checked", 1, 1)


@pytest.mark.parametrize(
    "meanwhile, needless", [("", ["a", "b"]), ("11 assign job=c gpu=a0;", ["a"])]
)
def test_a_later_victim_is_judged_by_what_was_still_free(meanwhile, needless):
    report = answer(
        "check",
        "0 gpu gpu=w0,w1 node=n3; 1 submit job=x; 1 assign job=x gpu=v0;"
        "1 submit job=a; 1 assign job=a gpu=w0; 1 submit job=b; 1 assign job=b gpu=w1;"
        f"10 submit job=u priority=9; 10 preempt job=a by=u; {meanwhile}"
        "12 preempt job=b by=u; 12 assign job=u gpu=w1",
    )
    found = [f["jobs"][0] for f in report["findings"] if f["check"] == "needless-preemption"]
    assert found == needless


@pytest.mark.parametrize(
    "taken_at, expected", [(10.001, []), (11, [("needless-preemption", "proven")])]
)
def test_a_gpu_that_is_taken_in_the_same_pass_was_not_free(taken_at, expected):
    scene = (
        "1 submit job=a; 1 assign job=a gpu=v0 leased=true; 9 submit job=u priority=9; 9 submit job=c;"
        f"10 preempt job=a by=u; {taken_at} assign job=c gpu=a0 leased=true;"
        "12 assign job=u gpu=v0 leased=true"
    )
    assert verdicts(scene) == expected
