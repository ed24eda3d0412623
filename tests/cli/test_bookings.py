"""The checks on a native log with bookings, each with a planted fault and an innocent look-alike."""

import pytest
from harness import ask, coverage, native, summary

NAMED = """
0 node node=n1 cpus=8
0 node node=n2 cpus=8
0 gpu gpu=n1/0
0 gpu gpu=n2/0
"""
COUNTED = """
0 node node=n1 cpus=8 gpus=6 counted_gpus=whole:2,slice:4
0 node node=n2 cpus=8 gpus=2 counted_gpus=whole:2
"""


def book(at, job, gpu="n1/0", more=""):
    return f"{at} book booking=claim-{job} job={job} run=1 node={gpu[:2]} gpu={gpu} {more};"


def room(at, job, node, more=""):
    return f"{at} book booking=room-{job} job={job} run=1 node={node} {more};"


def start(at, job, booking=None, more=""):
    return f"{at} assign job={job} gpu=n1/0 leased=true booking=claim-{booking or job} {more};"


def counted(at, job, node, gpus=1, kind="whole", more="", cpus=0):
    return (
        f"{at} submit job={job} gpus={gpus} types={kind} cpus={cpus} {more};"
        + room(at, job, node, f"gpus={gpus} type={kind} cpus={cpus} chosen=true")
        + f"{at} assign job={job} nodes={node}:{gpus} leased=true booking=room-{job};"
    )


def free(at, job):
    return f"{at} unbook booking=claim-{job} node=n1;"


# name: (check, jobs, inventory, scene with a {} in it, the fault, the innocent look-alike)
PAIRS = {
    "two-bookings": (
        "double-booking", ["b", "a"], NAMED,
        book(1, "a") + start(2, "a") + book("{}", "b") + "10 end job=a;" + free(11, "a")
        + start(13, "b"),
        "3", "12",
    ),
    "bookings-and-holds": (
        "double-allocation", ["b", "a"], NAMED,
        book(1, "a") + start(2, "a") + "{} 10 end job=a; 10 end job=b",
        book(3, "b") + start(4, "b"), start(4, "b", booking="a"),
    ),
    "admin-access": (
        "double-allocation", ["b", "a"], NAMED,
        book(1, "a") + start(2, "a") + start(4, "b", more="{}") + "10 end job=a; 10 end job=b",
        "", "admin_access=true",
    ),
    "booking-left-over": (
        "leaked-lease", ["a"], NAMED,
        book(1, "a") + start(2, "a") + "10 end job=a;" + free("{}", "a"), "16", "14",
    ),
    "end-that-the-scheduler-hears-late": (
        "leaked-lease", ["a"], NAMED,
        book(1, "a") + room(1, "a", "n1") + start(2, "a") + "10 end job=a;"
        "{} unbook booking=room-a node=n1;" + free(30, "a"),
        "11", "29",
    ),
    "booking-passed-on": (
        "leaked-lease", ["a"], NAMED,
        book(1, "a") + start(2, "a") + "{} 10 end job=a;" + free(30, "a"),
        "", "3 book booking=claim-a job=b run=1 node=n1 gpu=n1/0;",
    ),
    "better-gpu-booked-already": (
        "preference-violation", ["a"], NAMED,
        "{} 5 submit job=a prefer_nodes=n2;" + book(5, "a", more="chosen=true") + start(60, "a"),
        book(30, "b", "n2/0"), book(1, "b", "n2/0"),
    ),
    "node-fails-after-the-choice": (
        "ineligible-placement", ["a"], NAMED,
        "1 submit job=a; {} health node=n1 healthy=false;" + book(5, "a", more="chosen=true")
        + start(60, "a"),
        "2", "30",
    ),
    "counted-preference": (
        "preference-violation", ["a"], COUNTED,
        counted(1, "b", "n2", gpus="{0}") + counted(5, "a", "n1", more="ranks=n2:9,n1:0"), "1", "2",
    ),
    "counted-preference-without-cpus": (
        "preference-violation", ["a"], COUNTED,
        room(1, "b", "n2", "cpus={}") + counted(5, "a", "n1", more="ranks=n2:9,n1:0", cpus=4),
        "4", "5",
    ),
    "each-type-is-counted-apart": (
        "gpu-overcommit", ["b", "a"], COUNTED,
        counted(1, "a", "n1", gpus=2) + counted(2, "b", "n1", kind="{0}") + "9 end job=a",
        "whole", "slice",
    ),
    "counted-victim": (
        "wrong-victim", ["a", "c"], COUNTED,
        counted(1, "a", "n1", 2, more="priority=5") + counted(2, "b", "n2", 2, more="priority={}")
        + "9 submit job=c types=whole priority=9; 10 stop job=a by=c",
        "1", "5",
    ),
    "counted-needless-preemption": (
        "needless-preemption", ["a", "c"], COUNTED,
        counted(1, "a", "n1", 2) + counted(2, "b", "n2", "{0}")
        + "9 submit job=c types=whole priority=9; 10 stop job=a by=c",
        "1", "2",
    ),
}  # fmt: skip


def check(inventory, scene):
    lines = filter(str.strip, (inventory + scene.replace(";", "\n")).splitlines())
    in_order = sorted(lines, key=lambda line: float(line.split()[0]))
    return ask("check", "-", stdin=native("\n".join(in_order)))


@pytest.mark.parametrize("name", PAIRS)
def test_a_planted_fault_is_proven(name):
    wanted, jobs, inventory, scene, fault, _ = PAIRS[name]
    found = summary(check(inventory, scene.format(fault)))
    assert [(row[0], row[1], row[3]) for row in found] == [(wanted, jobs, "proven")]


@pytest.mark.parametrize("name", PAIRS)
def test_its_look_alike_is_innocent(name):
    _, _, inventory, scene, _, innocent = PAIRS[name]
    assert summary(check(inventory, scene.format(innocent))) == []


def test_bookings_that_may_not_have_met_are_only_suspected():
    scene = book(1, "a") + book(3, "b") + "10 unbook booking=claim-a node=n1 early_ms=8000"
    assert summary(check(NAMED, scene)) == [("double-booking", ["b", "a"], "0", "suspected")]


@pytest.mark.parametrize(("sliced", "verdict"), [("true", "clean"), ("false", "unknown")])
def test_time_slices_need_no_names_for_a_clean_verdict(sliced, verdict):
    scene = book(1, "a") + start(2, "a") + f"2 assign job=b nodes=n2:1 time_sliced={sliced};"
    assert check(NAMED, scene + "9 end job=a; 9 end job=b")["verdict"] == verdict


def test_a_log_without_bookings_has_nothing_to_judge():
    report = check(NAMED, "1 assign job=a gpu=n1/0; 9 end job=a")
    assert coverage(report, "double-booking")["reason"].startswith("nothing to judge")
