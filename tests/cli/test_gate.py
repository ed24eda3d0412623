"""What a replay's pass means: chances, limits, variations, and the cases that they leave."""

import json
import shlex
import sys

import pytest
import yaml
from corpus_cases import CLEAN, make_case
from harness import CORPUS, ask, at, native, run
from simulated import demand, play

THREE_BUGS = CORPUS / "manager/three-bugs/logs"
# One GPU. It preempts the holder for any newcomer, and its arguments switch its habits on.
ALLOCATOR = """
import json, sys
habits, queue, holder, stopping, new = sys.argv[1:], [], None, None, False
def say(event, **keys):
    print(json.dumps({"event": event, **keys}), flush=True)
for line in sys.stdin:
    event = json.loads(line)
    kind, job = event["event"], event.get("job")
    if kind == "submit":
        queue.insert(0, job)
        new = True
    elif kind == "end" and job == holder:
        holder = None
    elif kind == "requeue":
        assert "asks" in habits
        stopping = None
    elif kind == "decide":
        if new and holder:
            say("preempt", job=holder)
            queue += [] if "forgets" in habits else [holder]
            holder, stopping = None, holder if "waits" in habits else None
        if queue and not holder and not stopping:
            holder = queue.pop(0)
            say("assign", job=holder, gpu="g0")
        new = False
        say("done", accepts=["requeue"] * ("asks" in habits))
"""
PREEMPTION = """
0 gpu gpu=g0
1 submit job=a
1 assign job=a gpu=g0
10 submit job=b priority=1
10 stop job=a by=b
30 requeue job=a
30 assign job=b gpu=g0
40 end job=b
40 assign job=a gpu=g0
90 end job=a
"""


@pytest.fixture
def allocator(tmp_path):
    (tmp_path / "allocator.py").write_text(ALLOCATOR)
    return lambda *habits: [
        "--allocator",
        shlex.join([sys.executable, str(tmp_path / "allocator.py"), *habits]),
    ]


def test_a_finding_that_had_no_chance_is_not_gone():
    log = native("""
        0 gpu gpu=g0,g1
        1 submit job=a prefer_gpus=g1
        1 assign job=a gpu=g0
        5 submit job=b priority=1
        5 preempt job=a by=b
        5 assign job=b gpu=g0
        6 assign job=a gpu=g1
        9 end job=a
        9 end job=b""")
    result = ask("replay", "-", stdin=log)
    assert result["fixed"] == {"preference-violation": 1}
    assert result["not_exercised"] == {"needless-preemption": 1}
    chances = {check: count for check, count in result["chances"].items() if count}
    assert chances.items() >= {"preference-violation": 1, "missing-lease": 2}.items()
    assert not chances.keys() & {"wrong-victim", "expired-lease", "starved-job"}
    rows = {
        line.split()[0]: line for line in run("replay", "-", stdin=log).stdout.splitlines()[3:5]
    }
    assert rows["needless-preemption"].endswith("not exercised")
    assert rows["preference-violation"].endswith("gone")


@pytest.mark.parametrize(
    ("limits", "exceeded"),
    [
        ("preemptions=6,mean-wait=1m,longest-wait=10m,gpu-hours-lost=10%", []),
        ("preemptions=40%", []),
        ("preemptions=5", ["preemptions"]),
        ("preemptions=39%,mean-wait=5s", ["mean-wait", "preemptions"]),
        ("longest-wait=100%,gpu-hours-lost=0", ["longest-wait", "gpu-hours-lost"]),
    ],
)
def test_a_stated_worsening_fails_the_replay(limits, exceeded):
    done = run("replay", "--json", "--max-increase", limits, THREE_BUGS, status=int(bool(exceeded)))
    assert json.loads(done.stdout)["exceeded"] == exceeded


def test_a_limit_on_waits_that_the_record_lacks_is_no_pass():
    log = native("0 gpu gpu=g0\n1 assign job=a gpu=g0\n9 end job=a")
    run("replay", "--max-increase", "mean-wait=0", "-", stdin=log, status=3)


@pytest.mark.parametrize(
    "options",
    ["--max-increase waits=1", "--max-increase mean-wait", "--max-increase preemptions=-1%",
     "--max-increase preemptions=5m", "--vary 0", "--vary many", "--seed 1"],
)  # fmt: skip
def test_a_bad_option_is_refused(options):
    assert options.split()[0] in run("replay", *options.split(), THREE_BUGS, status=2).stderr


def test_variations_repeat_and_the_corrected_allocator_passes_them(tmp_path):
    log = play(tmp_path / "m.log", demand(1, 80), [])
    log.write_text(
        log.read_text() + "2026-03-01T11:30:00Z health gpu=g2,g3,g10,g11 healthy=false\n"
    )
    (tmp_path / "p.yaml").write_text("start_within: 1s\n")
    plain = ask("replay", "--policy", tmp_path / "p.yaml", log)
    first, again, other = (
        ask("replay", "--policy", tmp_path / "p.yaml", "--vary", 40, "--seed", seed, log)
        for seed in (1, 1, 99)
    )
    assert first == again != other
    assert first["variations"] == {"replayed": 40, "worst": None}
    assert first["chances"]["missing-lease"] > 30 * plain["chances"]["missing-lease"]


def test_the_suggested_command_writes_the_case_of_the_variation_that_failed(tmp_path):
    (tmp_path / "m.log").write_text(
        native("""
        0 gpu gpu=g0
        1 submit job=a
        1 assign job=a gpu=g0
        100 end job=a
        101 submit job=b priority=1
        101 assign job=b gpu=g0
        200 end job=b""")
    )
    defect = ["--defect", "lease-not-written"]
    run("replay", *defect, "m.log", cwd=tmp_path, status=0)
    printed = run("replay", *defect, "--vary", 30, "m.log", cwd=tmp_path, status=1).stdout
    run(*shlex.split(printed.split("next: leasetrace ")[1]), cwd=tmp_path, status=1)
    run("corpus", *defect, tmp_path / "case", status=1)
    run("corpus", tmp_path / "case", status=0)


@pytest.mark.parametrize("ending", ["", "95 health gpu=g0 healthy=false"])
def test_a_lost_job_becomes_a_case_that_requires_it_to_finish(tmp_path, allocator, ending):
    case, log = tmp_path / "case", native(PREEMPTION + ending)
    result = ask("replay", *allocator("forgets"), "-o", case, "-", stdin=log)
    assert (result["unfinished_jobs"], result["shrunk"]["check"]) == (["a"], None)
    run("corpus", *allocator("forgets"), case, status=1)
    run("corpus", *allocator(), case, status=0)


def test_only_an_allocator_that_asks_waits_for_a_slow_exit(allocator):
    def replay(*habits):
        done = run("replay", *allocator(*habits), "--emit", "-", "-", stdin=native(PREEMPTION))
        started = next(line for line in done.stdout.splitlines() if "assign job=b" in line)
        return done.returncode, started.split()[0], "double-allocation  0" in done.stderr

    assert replay() == (0, at(10), False)
    assert replay("asks", "waits") == (0, at(30), False)
    assert replay("asks") == (1, at(10), True)


def test_a_victim_that_never_ran_again_is_preempted_again(allocator):
    log = native("""
        0 gpu gpu=g0
        1 submit job=a
        1 assign job=a gpu=g0
        10 submit job=b priority=1
        10 preempt job=a by=b
        10 assign job=b gpu=g0
        20 end job=b""")
    assert ask("replay", *allocator(), "-", stdin=log)["replayed"]["preemptions"] == 1


@pytest.mark.parametrize("cause", ["lower-priority", "fewer-victims", "preferred-gpu"])
def test_shrink_keeps_the_cause(tmp_path, cause):
    log = play(tmp_path / "m.log", demand(2, 400, load=1.2), ["unranked-preemption"])
    finding = next(f for f in ask("check", log)["findings"] if f["cause"] == cause)
    result = ask("shrink", "--finding", finding["id"], "-o", tmp_path / "case", log)
    assert (result["method"], result["cause"]) == ("defects", cause)
    expected = yaml.safe_load((tmp_path / "case/case.yaml").read_text())["expect"]
    assert cause in [entry["cause"] for entry in expected]


STARVED = CLEAN + "50 submit job=w\n5000 end job=w\n"


@pytest.mark.parametrize(
    ("case_yaml", "status"),
    [
        ("expect: []", 0),
        ("only: all", 0),
        ("checks: [double-allocation]", 0),
        ("checks: [double-allocation, starved-job]", 1),
        ("checks: all", 1),
        ("only: starved-job", 1),
        ("expect: [{check: starved-job, jobs: [w]}]", 0),
        ("expect: [{check: starved-job, jobs: [a]}]", 1),
        ("checks: []", 2),
        ("checks: [starved]", 2),
        ("{checks: starved-job, skip: starved-job}", 2),
    ],
)
def test_a_case_is_judged_by_the_checks_that_it_was_written_for(tmp_path, case_yaml, status):
    run("corpus", make_case(tmp_path / "case", case_yaml, STARVED), status=status)
