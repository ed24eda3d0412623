"""`explain`: the candidates at each decision, and what was in the way of each wait."""

import pytest
from harness import CORPUS, ask, at, native, run


def explain(scene, job, *options):
    return ask("explain", "--job", job, *options, "-", stdin=native(scene), status=0)


def start(time, job, gpu, request=""):
    return f"""
        {time} submit job={job} {request}
        {time} assign job={job} gpu={gpu}
        {time} lease job={job} gpu={gpu} expires={time + 900}
    """


def table(decision):
    return [(row["gpu"], row["rank"], row["standing"]) for row in decision["candidates"]]


def test_every_gpu_has_its_rank_or_its_reason():
    scene = f"""
        0 node node=full mem_mb=100
        0 gpu gpu=large type=A100 mem_mb=80000 node=n0
        0 gpu gpu=snug,liked,sick,low,high,leased,barred type=A100 mem_mb=40000 node=n0
        0 gpu gpu=small type=A100 mem_mb=10000 node=n0
        0 gpu gpu=other type=T4 mem_mb=40000 node=n0
        0 gpu gpu=cramped type=A100 mem_mb=40000 node=full
        0 health gpu=sick healthy=false
        {start(1, "l", "low")}
        {start(1, "h", "high", "priority=9")}
        1 submit job=soon
        1 lease job=soon gpu=leased expires=900
        2 submit job=j priority=5 types=A100 mem_mb=20000 host_mem_mb=500 prefer_gpus=liked \
            only=large,snug,liked,sick,low,high,leased,small,other,full
        2 assign job=j gpu=large
    """
    (decision,) = explain(scene, "j")["decisions"]
    assert table(decision) == [
        ("liked", 1, "free"),
        ("snug", 2, "free"),
        ("large", 3, "free"),
        ("low", 4, "preemptible"),
        ("high", None, "held"),
        ("leased", None, "leased"),
        ("cramped", None, "no-room"),
        ("sick", None, "unhealthy"),
        ("other", None, "wrong-type"),
        ("small", None, "too-small"),
        ("barred", None, "not-allowed"),
    ]
    assert (decision["chosen"]["gpus"], decision["corrected"]["gpus"]) == (["large"], ["liked"])
    assert decision["agreement"] == "different" and "preferences" in decision["because"]


@pytest.mark.parametrize(
    ("gpu", "agreement"),
    [("g0", "same"), ("g1", "equal"), ("big", "different"), ("taken", "different")],
)
def test_a_tie_is_not_called_a_difference(gpu, agreement):
    scene = (
        "0 gpu gpu=g0,g1,taken mem_mb=10\n0 gpu gpu=big mem_mb=20"
        + start(1, "a", "taken")
        + start(2, "j", gpu)
    )
    assert explain(scene, "j")["decisions"][0]["agreement"] == agreement


def test_a_start_on_a_held_gpu_should_have_waited():
    result = explain(
        "0 gpu gpu=g0" + start(1, "a", "g0") + start(2, "j", "g0") + "60 end job=j", "j"
    )
    assert result["decisions"][0]["agreement"] == "would-wait"
    assert "double-allocation" in [finding["check"] for finding in result["findings"]]


VICTIMS = f"""
    0 gpu gpu=g0,g1,g2
    {start(1, "mid", "g0", "priority=3")}
    {start(2, "old", "g1", "priority=1")}
    {start(3, "young", "g2", "priority=1")}
    10 submit job=j priority=5
    10 preempt job=mid by=j
    10 release job=mid gpu=g0
    10 assign job=j gpu=g0
    10 lease job=j gpu=g0 expires=900
    70 end job=j
    70 release job=j gpu=g0
    70 assign job=mid gpu=g0
    70 lease job=mid gpu=g0 expires=900
"""


def test_victims_come_in_rank_order():
    (decision,) = explain(VICTIMS, "j")["decisions"]
    assert [row["holder"] for row in decision["candidates"]] == ["young", "old", "mid"]
    assert (decision["chosen"]["victims"], decision["corrected"]["victims"]) == (["mid"], ["young"])
    assert decision["evidence"][0]["text"].endswith("preempt job=mid by=j")
    text = run("explain", "--job", "j", "-", stdin=native(VICTIMS)).stdout
    assert "would start it on g2, preempting job young: its victim has a lower priority" in text


def test_a_victim_sees_the_decision_against_it():
    result = explain(VICTIMS, "mid")
    assert [(decision["job"], decision["run"]) for decision in result["decisions"]] == [
        ("mid", 1),
        ("j", 1),
        ("mid", 2),
    ]
    assert [(wait["start"], wait["blocked_s"]) for wait in result["waits"]] == [
        (at(10), {"could-preempt": 60})
    ]


def test_a_wait_is_split_by_what_blocked_it():
    scene = f"""
        0 gpu gpu=g0 type=A100
        0 gpu gpu=g1 type=T4
        {start(1, "holder", "g0")}
        {start(1, "bystander", "g1")}
        801 submit job=j types=A100
        841 end job=holder
        931 health gpu=g0 healthy=false
        951 health gpu=g0 healthy=true
        956 assign job=j gpu=g0
    """
    (wait,) = explain(scene, "j")["waits"]
    assert (wait["start"], wait["end"]) == (at(801), at(956))
    assert wait["blocked_s"] == {"held": 40, "leased": 60, "could-start": 35, "unhealthy": 20}
    assert [
        (holder["job"], holder["place"], holder["overlap_s"]) for holder in wait["holders"]
    ] == [("holder", "g0", 40)]


def test_a_job_that_never_starts():
    result = explain(
        "0 gpu gpu=g0 type=T4\n1 submit job=j types=H100" + start(31, "other", "g0"), "j"
    )
    assert result["decisions"] == []
    assert [(wait["end"], wait["blocked_s"]) for wait in result["waits"]] == [
        (None, {"no-such-gpu": 30})
    ]


@pytest.mark.parametrize(
    ("scene", "because"),
    [
        ("1 assign job=j gpu=g0", "what the job asked for"),
        ("1 assign job=a gpu=g0\n2 submit job=j\n2 assign job=j gpu=g1", "do not list the GPUs"),
        (
            "0 gpu gpu=g0 shares=2\n1 submit job=j gpus=2 shares=1\n1 assign job=j gpu=g0,g0 shares=1",
            "more than once",
        ),
        (
            "0 node node=n0 cpus=4\n0 gpu gpu=g0,g1 node=n0\n1 submit job=a cpus=4\n1 assign job=a gpu=g0\n"
            "2 submit job=j cpus=4\n2 suspend job=a\n2 assign job=j gpu=g1",
            "suspended",
        ),
        (
            "0 node node=n0 gpus=2\n1 submit job=j\n1 assign job=j nodes=n0:1 leased=true",
            "do not name",
        ),
    ],
)
def test_it_does_not_guess(scene, because):
    (decision,) = explain(scene, "j")["decisions"]
    assert (decision["agreement"], decision["corrected"]["gpus"]) == ("unknown", [])
    assert because in decision["because"]


def test_a_wait_is_not_blamed_on_the_only_gpu_that_is_known():
    (wait,) = explain("1 assign job=a gpu=g0\n2 submit job=j\n9 assign job=j gpu=g1", "j")["waits"]
    assert wait["blocked_s"] == {"unknown": 7}


def test_a_holder_that_was_told_to_stop_is_marked():
    scene = "0 gpu gpu=g0" + start(1, "a", "g0") + "5 stop job=a" + start(9, "j", "g0")
    assert explain(scene, "j")["decisions"][0]["candidates"][0]["holder_state"] == "stopping"


def test_a_request_is_told_briefly_and_again_only_when_it_changes():
    only = "only=" + ",".join(f"g{i}" for i in range(1000))
    scene = f"1 submit job=j {only}\n2 submit job=j {only} may_preempt=low\n3 submit job=j priority=7 {only}"
    lines = run("explain", "--job", "j", "-", stdin=native(scene)).stdout.splitlines()
    assert [line.split("UTC  ")[1] for line in lines if "only=g0,g1,(" in line] == [
        "submitted: gpus=1 priority=0 only=g0,g1,(998 more)",
        "its request became: gpus=1 priority=7 only=g0,g1,(998 more)",
    ]


def test_restarts_suspensions_and_requeues_are_told():
    scene = (
        "0 gpu gpu=g0"
        + start(1, "j", "g0")
        + "2 restart\n3 suspend job=j\n4 resume job=j\n5 requeue job=j"
    )
    events = explain(scene + "\n6 end job=j\n7 restart", "j")["events"]
    assert [event["event"] for event in events] == [
        "submit",
        "restart",
        "suspend",
        "resume",
        "requeue",
        "end",
    ]


def test_ten_thousand_gpus_fit_on_a_screen():
    scene = "".join(f"0 gpu gpu=g{i} node=n{i // 8} type={'AB'[i % 2]}\n" for i in range(10000))
    scene += "".join(start(1, f"h{i}", f"g{i}", f"priority={i % 10}") for i in range(0, 10000, 2))
    scene += "2 submit job=j priority=5 types=A\n9 preempt job=h9004 by=j\n9 assign job=j gpu=g9004"
    text = run("explain", "--job", "j", "-", stdin=native(scene), status=0).stdout
    assert len(text.splitlines()) < 60 and "4998 wrong type" in text
    (decision,) = explain(scene, "j")["decisions"]
    assert decision["totals"] == {"preemptible": 3000, "held": 2000, "wrong-type": 5000}
    assert [(row["gpu"], row["rank"]) for row in decision["candidates"] if row["chosen"]] == [
        ("g9004", 2901)
    ]
    assert len(explain(scene, "j", "--all")["decisions"][0]["candidates"]) == 10000


def test_it_agrees_with_every_decision_of_a_correct_manager():
    logs = CORPUS / "manager/clean/logs"
    results = [ask("explain", "--job", f"job-{job}", logs) for job in range(1, 151, 7)]
    assert {decision["agreement"] for result in results for decision in result["decisions"]} == {
        "same"
    }
    assert {
        blocker for result in results for wait in result["waits"] for blocker in wait["blocked_s"]
    } == {"held"}


def test_an_unknown_job_is_an_error():
    done = run("explain", "--job", "nobody", "-", stdin=native(VICTIMS), status=2)
    assert "'nobody'" in done.stderr and "leasetrace timeline" in done.stderr
