"""`waits` on native logs: each reason that the state alone can show, and the totals."""

import pytest
from harness import ask, at, native, run

NODES = """
    0 node node=n1 cpus=8 mem_mb=1000
    0 node node=n2 cpus=8 mem_mb=1000
    0 gpu gpu=n1/0,n1/1 node=n1 type=a100
    0 gpu gpu=n2/0,n2/1 node=n2 type=t4
"""


def holds(gpus, request="", job="h"):
    return f"1 submit job={job} {request}\n1 assign job={job} gpu={gpus}\n"


def waits(scene, *options):
    return ask("waits", *options, "-", stdin=native(scene), status=0)


def spans(result, job="j"):
    (wait,) = (wait for wait in result["waits"] if wait["job"] == job)
    return [(span["reason"], span["start"], span["end"]) for span in wait["spans"]]


@pytest.mark.parametrize(
    ("before", "asked", "reason", "words"),
    [
        (holds("n1/0,n1/1", "gpus=2"), "types=a100", "gpus-busy", "job h"),
        (holds("n1/0", "cpus=8"), "types=a100 cpus=1", "cpus", "all 8 CPUs of n1"),
        (holds("n1/0", "host_mem_mb=900"), "types=a100 host_mem_mb=200", "memory", "job h"),
        (holds("n1/0", "whole_node=true"), "types=a100", "exclusive", "job h"),
        (holds("n1/0") + holds("n2/0", job="i"), "gpus=2", "fragmentation", "2 GPUs were idle"),
        (holds("n1/0,n1/1", "gpus=2"), "types=a100 priority=5", "not-preempted", "ranks lower"),
        ("1 health node=n1 healthy=false\n", "types=a100", "drained-node", "n1"),
        ("1 reserve reservation=r nodes=n1\n", "types=a100", "reservation", "reservation r"),
        (
            "1 reserve reservation=r nodes=n1 begins_in_ms=900000\n",
            "types=a100 time_limit_s=3600",
            "reservation",
            "reservation r",
        ),
        (
            holds("n1/0,n1/1") + "1 lease job=h gpu=n1/0,n1/1\n2 end job=h\n",
            "types=a100",
            "leaked-gpu",
            "n1",
        ),
        (
            holds("n1/0", "limits=qos-limit:gpus:1:small"),
            "limits=qos-limit:gpus:1:small",
            "qos-limit",
            "small",
        ),
        (
            holds("n1/0", "time_limit_s=600") + "2 submit job=big gpus=2 types=a100\n",
            "types=a100 time_limit_s=3600",
            "backfill",
            "job big",
        ),
        ("", "types=h100", "no-such-gpu", ""),
        ("", "", "unexplained", "could have started"),
        ("", "uncertain=true", "unknown", "collect"),
        ("", "gpus=unknown", "unknown", "collect"),
    ],
)
def test_the_state_gives_the_reason(before, asked, reason, words):
    result = waits(f"{NODES}{before}10 submit job=j {asked}\n100 end job=j", "--job", "j")
    assert spans(result) == [(reason, at(10), at(100))]
    assert words in result["waits"][0]["spans"][0]["message"]


def test_a_reservation_bars_neither_its_own_jobs_nor_those_that_end_before_it():
    scene = f"""{NODES}
        1 reserve reservation=r nodes=n1 begins_in_ms=900000
        1 reserve reservation=s nodes=n2
        10 submit job=short types=a100 time_limit_s=60
        10 submit job=own types=t4 reservation=s
        100 note text=later
    """
    assert {wait["reason"] for wait in waits(scene)["waits"]} == {"unexplained"}


def test_the_schedulers_reason_holds_until_its_next():
    scene = f"""{NODES}{holds("n1/0,n1/1", "gpus=2")}
        10 submit job=j types=a100
        10 note job=j reason=Held cause=hold text=held
        40 note job=j reason=Resources
        100 end job=h
        102 assign job=j gpu=n1/0
    """
    result = waits(scene)
    assert spans(result) == [("hold", at(10), at(40)), ("gpus-busy", at(40), at(102))]
    (wait,) = result["waits"]
    assert (wait["run"], wait["reason"]) == (1, "gpus-busy")
    assert [span["scheduler_reason"] for span in wait["spans"]] == ["Held", "Resources"]
    (told,) = ask("explain", "--job", "j", "-", stdin=native(scene))["waits"]
    assert told["spans"] == wait["spans"]


def test_a_wait_ends_when_the_job_is_booked():
    scene = f"{NODES}10 submit job=j\n20 book booking=b job=j node=n1 gpu=n1/0\n90 assign job=j gpu=n1/0"
    assert spans(waits(scene)) == [("unexplained", at(10), at(20))]


CROWD = f"""{NODES}{holds("n1/0", "cpus=8")}
    3600 submit job=j user=ann types=a100 cpus=1
    3600 submit job=k user=bob types=a100 cpus=1
    7200 end job=j
    7200 end job=k
"""


def test_an_idle_gpu_counts_once():
    result = waits(CROWD)
    assert result["idle_gpu_hours"] == {"cpus": 1}
    assert [(node["node"], node["idle_gpu_hours"]) for node in result["nodes"]] == [
        ("n1", {"cpus": 1})
    ]
    assert result["reasons"]["cpus"]["waited_hours"] == 2


def test_a_period_and_a_user_narrow_the_answer():
    assert waits(CROWD, "--since", at(5400))["idle_gpu_hours"] == {"cpus": 0.5}
    assert spans(waits(CROWD, "--until", at(4000))) == [("cpus", at(3600), at(4000))]
    assert [wait["job"] for wait in waits(CROWD, "--user", "bob")["waits"]] == ["k"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--job", "nobody"], "no job 'nobody'"),
        (["--user", "nobody"], "no user 'nobody'"),
        (["--since", at(9), "--until", at(1)], "later than"),
    ],
)
def test_a_bad_selection_is_an_error(options, words):
    assert words in run("waits", *options, "-", stdin=native(CROWD), status=2).stderr


def test_the_summary_names_the_remedy_and_the_next_command():
    text = run("waits", "-", stdin=native(CROWD), status=0).stdout
    assert "cap the CPUs" in text and "next: leasetrace waits --job j" in text


def test_gpus_that_are_held_and_unused():
    readings = "".join(
        f"{time} sample metric=gpu_util gpu=n1/0 value=0\n"
        f"{time} sample metric=gpu_util gpu=n1/1 value=0.9\n"
        f"{time} sample metric=gpu_util gpu=n2/0 value=0\n"
        for time in range(60, 3661, 60)
    )
    scene = NODES + holds("n1/0", "user=ann") + holds("n1/1", "user=bob", "busy") + readings
    unused = waits(scene)["unused"]
    assert [(row["job"], row["user"], row["gpu_hours"]) for row in unused["jobs"]] == [
        ("h", "ann", 1)
    ]
    assert (unused["gpu_hours"], unused["measured_gpu_hours"]) == (1, 2)


def test_sql_has_waits_nodes_and_accounts():
    scene = native(CROWD.replace("user=ann", "user=ann account=lab"))
    query = "SELECT waits.job, jobs.account, reason, seconds FROM waits JOIN jobs USING (job)"
    assert ask("sql", query, "-", stdin=scene)["rows"][0] == {
        "job": "j",
        "account": "lab",
        "reason": "cpus",
        "seconds": 3600,
    }
    assert ask("sql", "SELECT sum(gpus) AS n FROM nodes", "-", stdin=scene)["rows"] == [{"n": 4}]


@pytest.mark.parametrize(
    ("condition", "warns"),
    [
        ("start > '2026-03-01 10:00:01'", True),
        ("start > '2026-03-01T10:00:01'", False),
        ("datetime(start) > '2026-03-01 10:00:01'", False),
    ],
)
def test_sql_warns_of_a_time_that_cannot_match(condition, warns):
    done = run("sql", f"SELECT * FROM holds WHERE {condition}", "-", stdin=native(CROWD), status=0)
    assert ("2026-03-01T10:00:01.000Z" in done.stderr) == warns


def test_a_queue_of_many_kinds_of_job_is_sampled_but_one_job_is_not():
    crowd = "".join(f"10 submit job=q{n} types=a100 host_mem_mb={n}\n" for n in range(1, 401))
    scene = NODES + holds("n1/0,n1/1", "gpus=2") + crowd + "100 health node=n1 healthy=false\n"
    scene += "100 end job=h\n900 note text=later"
    assert spans(waits(scene), "q1") == [
        ("gpus-busy", at(10), at(130)),
        ("drained-node", at(130), at(900)),
    ]
    assert spans(waits(scene, "--job", "q1"), "q1")[0] == ("gpus-busy", at(10), at(100))
