"""Each check with a planted fault, and with an innocent look-alike."""

import pytest
from harness import ask, at, coverage, native, run, summary

TWO_NODES = """
0 gpu gpu=a0 node=n1 type=A100 mem_mb=40000
0 gpu gpu=a1 node=n1 type=A100 mem_mb=40000
0 gpu gpu=v0 node=n2 type=V100 mem_mb=16000
0 gpu gpu=v1 node=n2 type=V100 mem_mb=16000
"""


def check(scene, *options, inventory=TWO_NODES):
    return ask("check", "-", *options, stdin=native(inventory + scene.replace(";", "\n")))


# name: (check, cause, jobs, scene with a {} in it, what makes it a fault, what makes it innocent)
PAIRS = {
    "hand-over": (
        "double-allocation", None, ["b", "a"],
        "1 assign job=a gpu=a0; {}; 20 end job=b",
        "9 assign job=b gpu=a0; 10 end job=a", "10 end job=a; 10 assign job=b gpu=a0",
    ),
    "stop-is-not-yet-an-end": (
        "double-allocation", None, ["b", "a"],
        "1 assign job=a gpu=a0; 5 stop job=a; {} assign job=b gpu=a0; 12 end job=a; 20 end job=b",
        "8", "13",
    ),
    "same-id-on-another-node": (
        "double-allocation", None, ["b", "a"],
        "1 assign job=a gpu=x/0; 2 assign job=b gpu={}/0; 9 end job=a; 9 end job=b", "x", "y",
    ),
    "shares": (
        "double-allocation", "too-many-shares", ["b", "a"],
        "0 gpu gpu=a0 shares=4; 1 assign job=a gpu=a0 shares=3; 2 assign job=b gpu=a0 shares={};"
        "9 end job=a; 9 end job=b",
        "2", "1",
    ),
    "whole-gpu-beside-a-share": (
        "double-allocation", None, ["b", "a"],
        "1 assign job=a gpu=a0 shares=1; 2 assign job=b gpu=a0 {}; 9 end job=a", "", "shares=1",
    ),
    "restart": (
        "double-allocation", "controller-restart", ["b", "a"],
        "1 assign job=a gpu=a0 leased=true; 5 restart; 8 assign job=b gpu={} leased=true;"
        "20 end job=a; 20 end job=b",
        "a0", "a1",
    ),
    "coarse-stamps": (
        "double-allocation", None, ["b", "a"],
        "1 assign job=a gpu=a0; 9 assign job=b gpu=a0 late_ms=999; {} end job=a; 20 end job=b",
        "11", "9.5",
    ),
    "counted": (
        "gpu-overcommit", None, ["b", "a"],
        "0 node node=n3 gpus=4; 1 assign job=a nodes=n3:3; 2 assign job=b nodes=n3 count={};"
        "9 end job=a; 9 end job=b",
        "2", "1",
    ),
    "unknown-split": (
        "gpu-overcommit", None, ["b", "a"],
        "0 node node=n3 gpus=4; 0 node node=n4 gpus=4; 1 assign job=a nodes=n3,n4 count={};"
        "2 assign job=b nodes=n3:3; 9 end job=a; 9 end job=b",
        "6", "5",
    ),
    "host-memory": (
        "memory-overcommit", "memory-not-reserved", ["b", "a"],
        "0 node node=n1 mem_mb=32; 1 submit job=a host_mem_mb=24; 1 assign job=a gpu=a0;"
        "2 submit job=b host_mem_mb={}; 2 assign job=b gpu=a1; 9 end job=a; 9 end job=b",
        "9", "8",
    ),
    "shared-gpu-memory": (
        "memory-overcommit", "memory-not-reserved", ["b", "a"],
        "1 submit job=a shares=1 mem_mb=30000; 1 assign job=a gpu=a0;"
        "2 submit job=b shares=1 mem_mb={}; 2 assign job=b gpu=a0; 9 end job=a; 9 end job=b",
        "10001", "10000",
    ),
    "late-lease": (
        "missing-lease", "lease-not-written", ["a"],
        "1 assign job=a gpu=a0; {} lease job=a gpu=a0 expires=99; 20 end job=a", "6.001", "6",
    ),
    "run-shorter-than-grace": (
        "missing-lease", "lease-not-written", ["a"],
        "1 assign job=a gpu=a0; {} end job=a; 30 lease job=z gpu=a1 expires=40", "7", "5",
    ),
    "late-release-clears-the-next-lease": (
        "missing-lease", "lease-lost", ["b"],
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=99; 9 end job=a; 9 assign job=b gpu=a0;"
        "9 lease job=b gpu=a0 expires=99; 9 release job=a gpu=a0; {} end job=b",
        "15", "14",
    ),
    "lease-lost-and-written-again": (
        "missing-lease", "lease-lost", ["a"],
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=99; 9 release job=a gpu=a0;"
        "{} lease job=a gpu=a0 expires=99; 30 end job=a",
        "15", "14",
    ),
    "lease-expired-before-the-start": (
        "expired-lease", "not-renewed", ["a"],
        "50 assign job=a gpu=a0; 50 lease job=a gpu=a0 expires=10; {} end job=a", "56", "55",
    ),
    "gpu-cleared-for-another-preemptor": (
        "needless-preemption", "free-gpu", ["b", "y"],
        "1 submit job=a; 1 assign job=a gpu=a0; 1 submit job=b; 1 assign job=b gpu=a1;"
        "5 submit job=x priority=5 types=A100; 5 submit job=y priority=5 types=A100;"
        "5 preempt job=a by=x; {}; 5 preempt job=b by=y; 5 assign job=y gpu=a1",
        "5 end job=x", "5 submit job=z",
    ),
    "cleared-gpu-goes-to-another-job": (
        "wrong-victim", "lower-priority", ["a", "b", "x"],
        "1 submit job=a; 1 assign job=a gpu=a0; 1 submit job=b priority=1; 1 assign job=b gpu=a1;"
        "5 submit job=x priority=5 types=A100; 5 preempt job=a by=x; 6 submit job=z priority=9;"
        "6 assign job=z gpu={}; 7 preempt job=b by=x; 7 assign job=x gpu=a1",
        "v0", "a0",
    ),
    "cleared-gpu-fails": (
        "wrong-victim", "lower-priority", ["a", "b", "x"],
        "1 submit job=a; 1 assign job=a gpu=a0; 1 submit job=b priority=1; 1 assign job=b gpu=a1;"
        "5 submit job=x priority=5 types=A100; 5 preempt job=a by=x; 6 health gpu={} healthy=false;"
        "7 preempt job=b by=x; 7 assign job=x gpu=a1",
        "v0", "a0",
    ),
    "late-renewal": (
        "expired-lease", "renewed-late", ["a"],
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=10; {} lease job=a gpu=a0 expires=99;"
        "20 end job=a",
        "16", "14",
    ),
    "log-ends-in-grace": (
        "expired-lease", "not-renewed", ["a"],
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=10; {} submit job=z", "16", "14",
    ),
    "late-release": (
        "leaked-lease", "not-released", ["a"],
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=99; 9 end job=a;"
        "{} release job=a gpu=a0",
        "15", "13",
    ),
    "lease-expires-in-grace": (
        "leaked-lease", "not-released", ["a"],
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires={}; 9 end job=a; 60 submit job=z",
        "30", "12",
    ),
    "type": (
        "ineligible-placement", "wrong-type", ["a"],
        "1 submit job=a types={}; 1 assign job=a gpu=v0", "A100", "A100,V100",
    ),
    "gpu-memory": (
        "ineligible-placement", "too-little-memory", ["a"],
        "1 submit job=a mem_mb={}; 1 assign job=a gpu=v0", "16001", "16000",
    ),
    "pinned": (
        "ineligible-placement", "not-allowed", ["a"],
        "1 submit job=a only={}; 1 assign job=a gpu=v0", "n1", "n2",
    ),
    "pinned-and-counted": (
        "ineligible-placement", "not-allowed", ["a"],
        "1 submit job=a only={}; 1 assign job=a nodes=n3:1; 2 assign job=z gpu=a0", "n1", "n3",
    ),
    "node-down": (
        "ineligible-placement", "unhealthy", ["a"],
        "{} health node=n1 healthy=false; 5 submit job=a; 5 assign job=a gpu=a0", "4", "6",
    ),
    "gpus-named-line-by-line": (
        "ineligible-placement", "too-few-gpus", ["a"],
        "1 submit job=a gpus=2; 1 assign job=a gpu=a0; 1 assign job=a gpu={}; 9 end job=a",
        "a0", "a1",
    ),
    "preferred-gpu": (
        "preference-violation", "preferred-gpu-free", ["a"],
        "1 submit job=z; 1 assign job=z gpu={}; 2 submit job=a prefer_gpus=a1; 2 assign job=a gpu=a0",
        "v0", "a1",
    ),
    "preferred-but-not-eligible": (
        "preference-violation", "preferred-type-free", ["a"],
        "2 submit job=a prefer_types=V100 mem_mb={}; 2 assign job=a gpu=a0", "8000", "20000",
    ),
    "whole-request-must-fit": (
        "preference-violation", "preferred-type-free", ["a"],
        "0 node node=n2 cpus=8; 2 submit job=a prefer_types=V100 gpus=2 cpus={};"
        "2 assign job=a gpu=a0,a1",
        "8", "9",
    ),
    "rank": (
        "preference-violation", "higher-rank-free", ["a"],
        "2 submit job=a ranks=n1:5,n2:{}; 2 assign job=a gpu=a0", "6", "5",
    ),
    "taken-in-the-same-second": (
        "preference-violation", "preferred-gpu-free", ["a"],
        "1 submit job=z; 1 submit job=a prefer_gpus=a1; 5 assign job=a gpu=a0 late_ms=999;"
        "{} assign job=z gpu=a1 late_ms=999",
        "7", "5",
    ),
    "equal-priority": (
        "priority-inversion", "equal-priority", ["a", "b"],
        "1 submit job=a priority=5; 1 assign job=a gpu=a0; 2 submit job=b priority={} only=a0;"
        "2 preempt job=a by=b; 2 assign job=b gpu=a0",
        "5", "6",
    ),
    "free-gpu-on-the-wrong-node": (
        "needless-preemption", "free-gpu", ["a", "b"],
        "1 submit job=a; 1 assign job=a gpu=a0; 1 submit job=z priority=9; 1 assign job=z gpu={};"
        "2 submit job=b priority=5 gpus=2; 2 preempt job=a by=b; 2 assign job=b gpu=a0,a1;"
        "0 gpu gpu=c0 node=n3",
        "c0", "v0",
    ),
    "lower-priority": (
        "wrong-victim", "lower-priority", ["a", "b"],
        "1 submit job=a priority=2; 1 assign job=a gpu=a0 leased=true; 1 submit job=z priority=1 {};"
        "1 assign job=z gpu=a1 leased=true; 9 submit job=b priority=5 types=A100;"
        "9 stop job=a by=b; 12 requeue job=a; 13 assign job=b gpu=a0 leased=true",
        "", "unpreemptable=true",
    ),
    "fewer-victims": (
        "wrong-victim", "fewer-victims", ["a", "c", "b"],
        "1 submit job=a; 1 assign job=a gpu=a0; 1 submit job=c; 1 assign job=c gpu=a1;"
        "1 submit job=z gpus=2 priority={}; 1 assign job=z gpu=v0,v1;"
        "9 submit job=b priority=5 gpus=2; 9 preempt job=a by=b; 9 preempt job=c by=b;"
        "9 assign job=b gpu=a0,a1",
        "0", "1",
    ),
    "victim-on-a-preferred-gpu": (
        "wrong-victim", "preferred-gpu", ["a", "b"],
        "1 submit job=a; 1 assign job=a gpu=a0; 1 submit job=z; 1 assign job=z gpu=a1;"
        "9 submit job=b priority=5 types=A100 prefer_gpus={}; 9 preempt job=a by=b;"
        "9 assign job=b gpu=a0",
        "a1", "v0",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", PAIRS)
def test_planted_fault_is_proven(name):
    name_of_check, cause, jobs, scene, fault, _ = PAIRS[name]
    report = check(scene.format(fault))
    found = [(f["check"], f["cause"], f["jobs"], f["confidence"]) for f in report["findings"]]
    assert found == [(name_of_check, cause, jobs, "proven")]
    assert report["verdict"] == "faulty"
    assert all(line["text"] for line in report["findings"][0]["evidence"])


@pytest.mark.parametrize("name", PAIRS)
def test_look_alike_is_not_reported(name):
    *_, scene, _, innocent = PAIRS[name]
    assert check(scene.format(innocent))["findings"] == []


@pytest.mark.parametrize(
    "cause, scene, cited",
    [
        ("missing-lease", "0 lease job=z gpu=v0 expires=1; 1 assign job=a gpu=a0", "assign job=a"),
        ("stale-lease", "0 lease job=z gpu=a0 expires=8; 1 assign job=a gpu=a0", "lease job=z"),
        ("expired-lease", "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=8", "lease job=a"),
        ("lease-ignored", "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=99", "lease job=a"),
        (
            "lease-lost",
            "1 assign job=a gpu=a0; 1 lease job=a gpu=a0 expires=99; 5 release job=z gpu=a0",
            "release job=z",
        ),
    ],
)
def test_double_allocation_points_back_to_the_lease(cause, scene, cited):
    report = check(scene + "; 9 assign job=b gpu=a0; 12 end job=a", "--only", "double-allocation")
    (finding,) = report["findings"]
    assert (finding["cause"], finding["start"], finding["end"]) == (cause, at(9), at(12))
    assert any(cited in line["text"] for line in finding["evidence"])


@pytest.mark.parametrize(
    "end",
    [
        "10 end job=a other_clock=true",
        "15 end job=a early_ms=9000",
        "15 end job=a doubt=true",
        "15 end job=a; 15 note job=a check=double-allocation doubt=true",
        "15 end job=a; 15 coverage check=double-allocation status=partial doubt=true",
    ],
)
def test_overlap_with_an_innocent_reading_is_only_suspected(end):
    report = check(f"1 assign job=a gpu=a0; 9 assign job=b gpu=a0; {end}; 20 end job=b")
    assert summary(report) == [("double-allocation", ["b", "a"], "a0", "suspected")]
    assert report["verdict"] == "unknown"


def test_holder_whose_end_line_may_be_lost_is_only_suspected():
    scene = "1 assign job=a gpu=a0; 5 ned job=a; 9 assign job=b gpu=a0; 20 end job=b"
    assert summary(check(scene)) == [("double-allocation", ["b", "a"], "a0", "suspected")]


@pytest.mark.parametrize(
    "name, scene",
    [
        (
            "preference-violation",
            "1 assign job=z gpu={} torn; 2 submit job=a prefer_gpus=a1; 2 assign job=a gpu=a0",
        ),
        (
            "ineligible-placement",
            "1 health gpu=a1 healthy=false; 2 health gpu={} healthy=tr; 3 assign job=a gpu=a1",
        ),
        (
            "leaked-lease",
            "1 assign job=a gpu=a1; 1 lease job=a gpu=a1; 9 end job=a; 9 release gpu={} jo; 30 submit job=z",
        ),
    ],
)
def test_unreadable_line_about_a_gpu_puts_only_that_gpu_in_doubt(name, scene):
    for gpu, confidence in (("a1", "suspected"), ("v0", "proven")):
        (finding,) = check(scene.format(gpu))["findings"]
        assert (finding["check"], finding["confidence"]) == (name, confidence)


def test_job_that_gives_its_lease_back_and_is_not_seen_to_end_is_only_suspected():
    report = check(
        "1 assign job=a gpu=a0; 1 lease job=a gpu=a0; 9 release job=a gpu=a0; 30 submit job=z"
    )
    assert summary(report) == [("missing-lease", ["a"], "a0", "suspected")]


@pytest.mark.parametrize("gpu, confidence", [("0", "suspected"), ("x/0", "proven")])
def test_bare_id_that_two_nodes_have_proves_no_clash(gpu, confidence):
    scene = (
        f"0 gpu gpu=0 node=x; 0 gpu gpu=0 node=y; 1 assign job=a gpu=x/0; 2 assign job=b gpu={gpu}"
    )
    assert summary(check(scene, inventory="")) == [
        ("double-allocation", ["b", "a"], "0", confidence)
    ]


@pytest.mark.parametrize("gpu, place", [("n/GPU-cc73abe9", "n GPU-cc73abe9"), ("n/0", "n GPU 0")])
def test_text_says_gpu_once(gpu, place):
    log = native(f"1 assign job=a gpu={gpu}\n2 assign job=b gpu={gpu}")
    assert f"(proven)  {place}  " in run("check", "-", stdin=log, status=1).stdout


def test_gap_is_neither_a_clash_nor_clean():
    report = check("1 assign job=a gpu=a0; 50 gap; 60 assign job=b gpu=a0; 70 end job=b")
    assert (report["findings"], report["verdict"]) == ([], "unknown")


def test_silent_gpu_is_not_taken_for_free_in_a_log_that_begins_mid_job():
    report = check("2 submit job=a prefer_gpus=a1; 2 assign job=a gpu=a0; 9 end job=earlier")
    assert summary(report) == [("preference-violation", ["a"], "a0", "suspected")]


def test_note_gives_its_cause_only_to_its_own_job():
    report = check(
        "1 assign job=a gpu=a0; 1 assign job=c gpu=a1; 2 assign job=b gpu=a0; 2 assign job=d gpu=a1;"
        '3 note job=a check=double-allocation cause=node-resumed text="set DOWN, then resumed"'
    )
    assert [f["cause"] for f in report["findings"]] == ["node-resumed", None]
    assert report["findings"][0]["explanation"] == "set DOWN, then resumed"


def test_counts_alone_are_unknown_not_clean():
    report = check("1 assign job=a nodes=n3:2; 9 end job=a", inventory="")
    assert report["verdict"] == "unknown"
    assert coverage(report, "double-allocation")["status"] == "not-checked"
    assert "collect" in coverage(report, "gpu-overcommit")["reason"]


def test_require_only_and_skip():
    log = native("1 assign job=a gpu=g; 2 assign job=b gpu=g".replace(";", "\n"))
    run("check", "-", stdin=log, status=1)
    run("check", "--skip", "double-allocation", "-", stdin=log, status=0)
    run("check", "--only", "missing-lease", "-", stdin=log, status=0)
    run("check", "--only=missing-lease", "--require=missing-lease", "-", stdin=log, status=3)
    assert "the checks are" in run("check", "--only", "nonsense", "-", status=2).stderr


def test_key_survives_further_lines():
    clash = "5 assign job=a gpu=a0; 6 assign job=b gpu=a0"
    (alone,) = check(clash)["findings"]
    _, later = check("1 assign job=x gpu=v0; 2 assign job=y gpu=v0;" + clash)["findings"]
    assert (later["key"], later["id"]) == (alone["key"], 2)


def test_every_newcomer_on_a_crowded_gpu_is_reported_once():
    report = check(";".join(f"{n} assign job=j{n} gpu=a0" for n in range(1, 301)))
    assert [f["jobs"][0] for f in report["findings"]] == [f"j{n}" for n in range(2, 301)]


@pytest.mark.parametrize("start, status", [("", "partial"), ("0 assign job=old gpu=a", "checked")])
def test_a_log_that_begins_mid_job_is_checked_only_in_part(start, status):
    log = native(f"""
        0 gpu gpu=a,b
        {start}
        1 lease job=old gpu=a expires=900
        2 assign job=new gpu=b
        2 lease job=new gpu=b expires=900
        3 end job=old
    """)
    assert coverage(ask("check", "-", stdin=log), "double-allocation")["status"] == status


def test_a_usage_figure_finds_its_run_after_thousands_without_one():
    runs = "".join(f"{n} assign job=j{n} gpu=g{n % 7}\n{n + 1} end job=j{n}\n" for n in range(9000))
    figures = "9001 usage job=j8999\n9001 usage job=j8000\n9001 usage job=j0"
    report = ask("check", "--only", "usage-missing", "-", stdin=native(runs + figures))
    assert {f["jobs"][0]: f["gpu"] for f in report["findings"]} == {
        "j8999": "g4",
        "j8000": "g6",
        "j0": None,
    }


@pytest.mark.parametrize(
    "priorities", [3, 100], ids=["few priorities", "more than the index holds"]
)
@pytest.mark.parametrize("victim, faulty", [(70, False), (71, True)])
def test_the_lowest_of_many_holders_is_the_victim(priorities, victim, faulty):
    scene = [f"0 gpu gpu=g{n}" for n in range(100)]
    for n in range(100):
        priority = 0 if n == 70 else 1 + n % priorities
        scene += [f"1 submit job=j{n} priority={priority}", f"1 assign job=j{n} gpu=g{n}"]
    scene += ["9 submit job=x priority=500", f"9 preempt job=j{victim} by=x"]
    report = ask("check", "-", stdin=native("\n".join([*scene, f"9 assign job=x gpu=g{victim}"])))
    assert [
        (f["check"], "job j70 on g" in f["message"].replace("GPU ", "")) for f in report["findings"]
    ] == [("wrong-victim", True)] * faulty


@pytest.mark.parametrize(
    "idle, confidence", [("", "proven"), ("idle_ms=5001", "proven"), ("idle_ms=5000", "suspected")]
)
def test_a_lease_with_no_job_proves_a_leak_for_as_long_as_its_node_was_idle(idle, confidence):
    report = check(f"1 lease gpu=a0 {idle}; 60 release gpu=a0")
    assert [(f["check"], f["confidence"]) for f in report["findings"]] == [
        ("leaked-lease", confidence)
    ]


SLOT_AT_END = (
    "121 clue job=a run=1 metric=slot at_ms=118000 value=0.9;"
    "121 clue job=a run=1 metric=slot-last-value at_ms=118000 value=0.9;"
)


@pytest.mark.parametrize(
    "clues, figure, causes",
    [
        (SLOT_AT_END, "value=0.88", []),
        (SLOT_AT_END, "", ["no-update-during-run"]),
        (SLOT_AT_END, "value=0 facts=reused-claim", ["reused-claim"]),
        ("121 clue job=a run=1 metric=sharer value=90000;", "value=0.5", ["shared-device"]),
        ("121 clue job=b run=1 metric=sharer value=90000;", "value=0.5", []),
        ("121 clue job=a run=1 metric=job-figures value=2;", "", ["no-report"]),
    ],
)
def test_clues_give_a_usage_figure_its_cause(clues, figure, causes):
    report = check(
        "0 clue metric=report-period value=10000; 0 advice cause=reused-claim text=words;"
        f"1 assign job=a gpu=a0; 121 end job=a; {clues} 121 usage job=a run=1 length_ms=120000 {figure}"
    )
    assert [f["cause"] for f in report["findings"]] == causes
    for finding in report["findings"]:
        assert (finding["explanation"] == "words") == (finding["cause"] == "reused-claim")
