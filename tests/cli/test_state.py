"""The state command, and times as people type them."""

import pytest
from cases import CLASH
from harness import ask, at, native, run


def state(seconds, *options, log=CLASH):
    return ask("state", "--at", at(seconds), *options, "-", stdin=log)


def holders(gpu):
    return [(holder["job"], holder["leased"]) for holder in gpu["holders"]]


def test_holders_leases_health_and_queue():
    now = state(150)
    first, second = now["gpus"]
    assert (first["state"], first["overbooked"]) == ("held", True)
    assert holders(first) == [("b", False), ("c", True)]
    assert (first["lease"]["job"], first["lease"]["expires"]) == ("c", at(1020))
    assert (second["state"], second["healthy"], second["lease"]) == ("down", False, None)
    assert [(job["job"], job["since"], job["runs"]) for job in now["queue"]] == [("a", at(60), 1)]
    assert now["caveat"] is None


def test_the_events_of_the_moment_itself_have_happened():
    assert holders(state(59.999)["gpus"][0]) == [("a", True)]
    assert holders(state(60)["gpus"][0]) == [("b", False)]


def test_a_lease_runs_out_without_an_event():
    log = native("0 gpu gpu=g0\n1 submit job=a\n1 lease job=a gpu=g0 expires=100\n200 gpu gpu=g1")
    assert [state(time, log=log)["gpus"][0]["state"] for time in (99, 100)] == ["leased", "free"]


def test_shares_within_the_limit_are_not_overbooked():
    log = "0 gpu gpu=g0 shares=2\n" + "\n".join(
        f"{n} submit job={n} shares=1\n{n} assign job={n} gpu=g0" for n in (1, 2, 3)
    )
    assert [state(n, log=native(log))["gpus"][0]["overbooked"] for n in (2, 3)] == [False, True]


def test_the_queue_is_by_priority_then_submission():
    log = native("0 gpu gpu=g0\n1 submit job=z\n2 submit job=a\n3 submit job=m priority=1")
    assert [job["job"] for job in state(3, log=log)["queue"]] == ["m", "z", "a"]


def test_a_gpu_that_may_be_held_is_never_called_free():
    counted = native("0 gpu gpu=g0 node=n\n1 submit job=a\n1 assign job=a nodes=n:1\n9 end job=a")
    now = state(5, log=counted)
    assert now["gpus"][0]["state"] == "unknown"
    assert [(run["job"], run["unnamed_gpus"]) for run in now["nodes"][0]["runs"]] == [("a", 1)]
    assert state(9, log=counted)["gpus"][0]["state"] == "free"
    gapped = native("0 gpu gpu=g0\n50 gap\n60 submit job=a")
    assert state(55, log=gapped)["gpus"][0]["state"] == "unknown"
    assert "records are missing" in state(20, log=gapped)["caveat"]


def test_outside_the_logs():
    assert "before the logs begin" in state(-1)["caveat"]
    assert "the logs end" in state(241)["caveat"]


def test_one_node_or_gpu():
    for option in ("--node", "n1"), ("--gpu", "g1"), ("--gpu", "n1/g1"):
        assert [gpu["gpu"] for gpu in state(150, *option)["gpus"]] == ["g1"]
    done = run("state", "--at", "end", "--node", "n7", "-", stdin=CLASH, status=2)
    assert "no node 'n7'" in done.stderr


def test_the_text_of_a_large_cluster_shows_what_is_amiss():
    log = native("\n".join(f"0 gpu gpu=idle{n}" for n in range(500))) + CLASH
    text = run("state", "--at", at(150), "-", stdin=log, status=0).stdout
    assert "OVERBOOKED" in text and "no live lease" in text and "unhealthy" in text
    assert "500 GPUs not shown" in text and "idle" not in text
    assert "idle499" in run("state", "--at", at(150), "--all", "-", stdin=log).stdout


@pytest.mark.parametrize(
    "typed",
    [
        "2026-03-01T10:02:00Z",
        "2026-03-01 10:02",
        "2026/03/01 11:02:00 +01:00",
        "[2026-03-01T10:02:00.000]",
        "03/01/26 10:02:00",
        "03/01 10:02",
        "Mar 1 10:02",
        "1 March 2026, 10:02 am",
        "Sun Mar  1 10:02:00 UTC 2026",
        "10:02",
        "7:02 pm Asia/Tokyo",
        "1772359320",
        "1772359320000",
        "@1772359320",
        "+2m",
        "-1m60s",
        "start+120",
        "end - 2m",
    ],
)
def test_a_typed_time(typed):
    assert ask("state", f"--at={typed}", "-", stdin=CLASH)["time"] == at(120)


def test_a_clock_time_is_in_the_given_zone_and_falls_within_the_logs():
    in_zone = ask("state", "--at", "11:02", "--tz", "Europe/Amsterdam", "-", stdin=CLASH)
    assert in_zone["time"] == at(120)
    overnight = native("0 gpu gpu=g0\n72000 gpu gpu=g1")
    assert ask("state", "--at", "1am", "-", stdin=overnight)["time"] == at(15 * 3600)


@pytest.mark.parametrize("typed", ["", "soon", "25:00", "2026-02-30", "12", "13pm", "+", "end+x"])
def test_what_is_no_time_is_refused(typed):
    assert "cannot read" in run("state", f"--at={typed}", "-", stdin=CLASH, status=2).stderr


def test_an_unknown_zone_is_refused():
    done = run("state", "--at", "10:02 Mars/Olympus", "-", stdin=CLASH, status=2)
    assert "Mars/Olympus" in done.stderr
