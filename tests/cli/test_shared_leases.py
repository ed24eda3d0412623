"""Each job on a shared GPU has a lease of its own."""

import pytest
from harness import ask, at, native, summary

TWO_SHARERS = """0 gpu gpu=g0 mem_mb=40;
    1 submit job=a shared=true mem_mb=10; 1 assign job=a gpu=g0; 1 lease job=a gpu=g0 expires=100;
    2 submit job=b shared=true mem_mb=10; 2 assign job=b gpu=g0;"""
LEASED = TWO_SHARERS + "2 lease job=b gpu=g0 expires=300;"

# name: (check, job, scene with a {} in it, the fault, the look-alike)
PAIRS = {
    "release-names-another": (
        "leaked-lease", "a", LEASED + "10 end job=a; 10 release job={} gpu=g0; 50 restart", "x", "a",
    ),
    "not-written": (
        "missing-lease", "b", TWO_SHARERS + "{} lease job=b gpu=g0; 50 restart", "20", "3",
    ),
    "released-early": (
        "missing-lease", "a", LEASED + "{} release job=a gpu=g0; 50 end job=a", "10", "49",
    ),
    "another-renews": (
        "expired-lease", "a", LEASED + "90 lease job={} gpu=g0 expires=300; 200 restart", "b", "a",
    ),
    "by-memory": (
        "memory-overcommit", "c",
        LEASED + "3 submit job=c mem_mb={}; 3 lease job=c gpu=g0; 3 assign job=c gpu=g0 shared=true;"
        "50 restart",
        "21", "20",
    ),
}  # fmt: skip


def answer(command, scene, *options):
    return ask(command, *options, "-", stdin=native(scene.replace(";", "\n")))


@pytest.mark.parametrize("name", PAIRS)
def test_the_fault_is_found_once_and_its_look_alike_is_not(name):
    check, job, scene, fault, innocent = PAIRS[name]
    found = summary(answer("check", scene.format(fault)))
    assert [(name, jobs[0], sure) for name, jobs, _, sure in found] == [(check, job, "proven")]
    assert answer("check", scene.format(innocent))["findings"] == []


def test_a_manager_that_leases_only_whole_gpus_is_not_accused():
    scene = """1 assign job=whole gpu=g1; 1 lease job=whole gpu=g1;
        2 assign job=a gpu=g0 shares=1; 50 end job=a"""
    assert answer("check", scene)["findings"] == []


def test_a_release_without_a_job_clears_them_all():
    scene = LEASED + "10 end job=a; 10 end job=b; 10 release gpu=g0; 50 restart"
    assert answer("check", scene)["findings"] == []


def test_the_timeline_has_each_lease():
    scene = LEASED + "10 end job=b; 10 release job=b gpu=g0; 20 end job=a; 20 release job=a gpu=g0"
    rows = answer("sql", scene, "select job, start, end from leases order by job")["rows"]
    assert [tuple(row.values()) for row in rows] == [("a", at(1), at(20)), ("b", at(2), at(10))]
