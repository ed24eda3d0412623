"""The judge, on small planted records: each false answer beside a look-alike that is right."""

from dataclasses import replace
from datetime import datetime

import pytest
from harness import BINARY, at, native
from judge import (
    FALSE_CLEAN,
    FALSE_PROOF,
    NOT_JUDGED,
    TRUE_PROOF,
    WARNED_CLEAN,
    judge_days,
    rule_on,
)
from plan import Node, Plan, Rank, Request, Site
from record import Record

RANKS = [
    Rank("scavenger", 1, [], "CANCEL"),
    Rank("normal", 50, [], "REQUEUE"),
    Rank("high", 100, ["scavenger", "normal"], "REQUEUE"),
]
SITE = Site(
    nodes=[Node("n1", ["a100"] * 2, ["fast"], 8, 64), Node("n2", ["v100"], [], 8, 64, 4)],
    ranks=RANKS,
    preempt_by="qos",
    youngest_first=False,
    epilog_s=None,
    has_hook=False,
    poll_s=2,
    scheduler_parameters=[],
    settings={"SelectTypeParameters": "CR_Core_Memory"},
)


def ms(seconds):
    return round(datetime.fromisoformat(at(seconds)).timestamp() * 1000)


def hold(job, node, gpus, start, end, exited=1, **request):
    row = {
        "start_ms": ms(start),
        "last_ms": ms(end),
        "sigterm_ms": 0,
        "exited": exited,
        "label": f"j{job}",
        "job": job,
        "array_id": "-",
        "restarts": 0,
        "node": node,
        "gpus": gpus,
    }
    return row, Request(**request)


def step(second, command, status=0):
    return {"began_ms": ms(second), "ended_ms": ms(second), "status": status, "command": command}


def write_table(path, rows):
    lines = [*rows[:1], *(row.values() for row in rows)]
    path.write_text("".join("\t".join(map(str, line)) + "\n" for line in lines))


@pytest.fixture
def day(tmp_path):
    def plant(*holds, site=SITE, steps=(), epilogs=(), updates=None):
        requests = {row["label"]: request for row, request in holds}
        plan = Plan(0, site, requests=requests, updates=updates or {})
        (tmp_path / "plan.json").write_text(plan.to_json())
        (tmp_path / "record").mkdir(exist_ok=True)
        write_table(tmp_path / "record/holds.tsv", [row for row, _ in holds])
        write_table(tmp_path / "record/steps.tsv", steps)
        write_table(tmp_path / "record/epilogs.tsv", epilogs)
        return Record(tmp_path)

    return plant


def rulings(record, check, jobs, node="n1", gpu="0", confidence="proven"):
    """The kinds of ruling on a report of one finding, which lasts from second 10 to 20."""
    finding = {"check": check, "confidence": confidence, "jobs": list(map(str, jobs))}
    finding |= {"node": node, "gpu": gpu, "start": at(10), "end": at(20), "message": ""}
    return [r.kind for r in rule_on(record, {"verdict": "faulty", "findings": [finding]})]


@pytest.mark.parametrize(
    ("holder", "ruling"),
    [
        (hold(1, "n1", "0,1", 0, 20), TRUE_PROOF),
        (hold(1, "n1", "0", 0, 9.95, exited=0), TRUE_PROOF),
        (hold(1, "n1", "0", 0, 9.95), FALSE_PROOF),
        (hold(1, "n1", "1", 0, 20), FALSE_PROOF),
        (hold(1, "n2", "0", 0, 20), FALSE_PROOF),
        (hold(3, "n1", "0", 0, 20), FALSE_PROOF),
        (hold(1, "n1", "0", 40, 50), FALSE_PROOF),
    ],
)
def test_a_clash_needs_those_jobs_on_that_gpu_at_that_time(day, holder, ruling):
    record = day(holder, hold(2, "n1", "0", 10, 60))
    assert rulings(record, "double-allocation", [2, 1]) == [ruling]


@pytest.mark.parametrize(("shards", "ruling"), [(2, FALSE_PROOF), (3, TRUE_PROOF), (0, TRUE_PROOF)])
def test_shards_clash_only_beyond_the_gpus_size_or_with_a_whole_gpu(day, shards, ruling):
    record = day(hold(1, "n2", "0", 0, 20, shards=2), hold(2, "n2", "0", 10, 20, shards=shards))
    assert rulings(record, "double-allocation", [2, 1], node="n2") == [ruling]


def test_a_suspicion_is_never_false(day):
    record = day(hold(1, "n1", "0", 0, 5), hold(2, "n1", "0", 10, 20))
    assert rulings(record, "double-allocation", [2, 1], confidence="suspected") == []


@pytest.mark.parametrize("check", ["gpu-overcommit", "memory-overcommit"])
@pytest.mark.parametrize(("end", "ruling"), [(15, TRUE_PROOF), (9.5, FALSE_PROOF)])
def test_an_overcommit_needs_the_jobs_there_together(day, check, end, ruling):
    record = day(hold(1, "n1", "0,1", 0, end, mem_gb=0), hold(2, "n1", "0", 10, 20))
    assert rulings(record, check, [2, 1]) == [ruling]


@pytest.mark.parametrize(("status", "ruling"), [(0, FALSE_PROOF), (1, TRUE_PROOF)])
def test_a_placement_is_held_against_the_request_as_slurm_updated_it(day, status, ruling):
    record = day(
        hold(1, "n2", "0", 10, 20, gpu_type="a100"),
        steps=[step(5, "update j1 Gres=gpu:v100:1", status)],
        updates={"j1": Request(gpu_type="v100")},
    )
    assert rulings(record, "ineligible-placement", [1], node="n2") == [ruling]


@pytest.mark.parametrize(
    ("neighbour", "scene", "ruling"),
    [
        (hold(2, "n1", "0", 0, 20), {}, TRUE_PROOF),
        (hold(2, "n1", "0,1", 0, 20), {}, FALSE_PROOF),
        (hold(2, "n1", "0", 0, 20, cpus=8), {}, FALSE_PROOF),
        (hold(2, "n1", "0", 0, 20, mem_gb=0), {}, FALSE_PROOF),
        (hold(2, "n1", "0", 0, 20, exclusive=True), {}, FALSE_PROOF),
        (hold(2, "n1", "0", 0, 5), {"steps": [step(1, "drain_node n1")]}, FALSE_PROOF),
        (
            hold(2, "n1", "0", 0, 5),
            {"steps": [step(1, "drain_node n1"), step(5, "resume_node n1")]},
            TRUE_PROOF,
        ),
        (
            hold(2, "n1", "0", 0, 5),
            {"epilogs": [{"began_ms": ms(5), "ended_ms": ms(13), "node": "n1"}]},
            FALSE_PROOF,
        ),
    ],
)
def test_an_ignored_preference_needs_an_open_node_with_room(day, neighbour, scene, ruling):
    record = day(hold(1, "n2", "0", 10, 20, prefer="fast"), neighbour, **scene)
    assert rulings(record, "preference-violation", [1], node="n2") == [ruling]


def preemption(day, *others, site=SITE):
    """Job 2 takes the only GPU of n2 from job 1."""
    victim, preemptor = hold(1, "n2", "0", 0, 10), hold(2, "n2", "0", 12, 20, rank="high")
    return day(victim, preemptor, *others, site=site)


@pytest.mark.parametrize(("gpus", "ruling"), [("0", TRUE_PROOF), ("0,1", FALSE_PROOF)])
def test_a_needless_preemption_needs_room_elsewhere(day, gpus, ruling):
    record = preemption(day, hold(3, "n1", gpus, 0, 20))
    assert rulings(record, "needless-preemption", [1, 2], node="n2") == [ruling]


@pytest.mark.parametrize(
    ("site", "ruling"),
    [
        (SITE, TRUE_PROOF),
        (replace(SITE, youngest_first=True), FALSE_PROOF),
        (replace(SITE, ranks=[replace(RANKS[0], exempt_s=15), *RANKS[1:]]), FALSE_PROOF),
        (replace(SITE, ranks=[replace(RANKS[0], mode="SUSPEND"), *RANKS[1:]]), FALSE_PROOF),
        (replace(SITE, ranks=[*RANKS[:2], replace(RANKS[2], preempts=["normal"])]), FALSE_PROOF),
    ],
)
def test_a_better_victim_must_be_lawful_at_that_site(day, site, ruling):
    record = preemption(day, hold(3, "n1", "0,1", 0, 20, rank="scavenger"), site=site)
    assert rulings(record, "wrong-victim", [1, 2], node="n2") == [ruling]


@pytest.mark.parametrize(("jobs", "ruling"), [([2, 1], TRUE_PROOF), ([1, 2], FALSE_PROOF)])
def test_an_inversion_needs_a_victim_that_is_not_lower(day, jobs, ruling):
    assert rulings(preemption(day), "priority-inversion", jobs, node="n2") == [ruling]


@pytest.mark.parametrize(
    ("end", "probe_status", "ruling"),
    [(10, 1, TRUE_PROOF), (10, 0, FALSE_PROOF), (18, 1, FALSE_PROOF)],
)
def test_a_leak_needs_an_unused_gpu_that_slurm_would_not_give(day, end, probe_status, ruling):
    record = day(hold(1, "n1", "0", 0, end), steps=[step(60, "probe n1", probe_status)])
    assert rulings(record, "leaked-lease", []) == [ruling]


@pytest.mark.parametrize(("listed", "ruling"), [("0-1", TRUE_PROOF), ("1", FALSE_PROOF)])
def test_a_leak_that_healed_is_shown_by_slurms_own_table(day, tmp_path, listed, ruling):
    record = day(hold(1, "n1", "0", 0, 10))
    node = f"NodeName=n1 CPUTot=8\n   GresUsed=gpu:a100:1(IDX:{listed})\n\n"
    (tmp_path / "logs").mkdir()
    polls = (f"Sun Mar  1 10:00:{second} UTC 2026\n{node}" for second in (14, 16))
    (tmp_path / "logs/scontrol-node.poll").write_text("".join(polls))
    assert rulings(record, "leaked-lease", []) == [ruling]


@pytest.mark.parametrize(("resume_status", "ruling"), [(1, TRUE_PROOF), (0, FALSE_PROOF)])
def test_a_job_that_is_never_resumed_keeps_its_gpu(day, resume_status, ruling):
    steps = [step(4, "control j1 suspend"), step(6, "control j1 resume", resume_status)]
    holds = hold(1, "n1", "0", 0, 5, exited=0), hold(2, "n1", "0", 10, 20)
    record = day(*holds, steps=[row | {"job": 1} for row in steps])
    assert rulings(record, "double-allocation", [2, 1]) == [ruling]


def test_a_job_holds_the_gpus_that_its_step_does_not_see(day):
    script, its_step = hold(1, "n1", "0,1", 0, 0), hold(1, "n1", "0", 0.1, 20)
    record = day(script, its_step, hold(2, "n1", "1", 10, 20))
    assert rulings(record, "double-allocation", [2, 1], gpu="1") == [TRUE_PROOF]
    assert len(record.holds) == 2


@pytest.mark.parametrize(
    ("check", "jobs", "ruling"),
    [
        ("ledger-mismatch", [1], FALSE_PROOF),
        ("preference-violation", [9], FALSE_PROOF),
        ("ineligible-placement", [9], NOT_JUDGED),
    ],
)
def test_a_proof_that_the_record_cannot_show_is_never_true(day, check, jobs, ruling):
    assert rulings(day(hold(1, "n1", "0", 0, 20)), check, jobs) == [ruling]


def without_findings(verdict, path="slurmctld.log", reason=None):
    return {
        "verdict": verdict,
        "findings": [],
        "sources": [{"path": path}],
        "coverage": [{"reason": reason}],
    }


@pytest.mark.parametrize(
    ("end", "verdict", "expected"),
    [(15, "clean", [FALSE_CLEAN]), (15, "unknown", []), (9.95, "clean", []), (10.5, "clean", [])],
)
def test_clean_is_false_only_where_an_overlap_is_certain(day, end, verdict, expected):
    record = day(hold(1, "n1", "0", 0, end, exited=0), hold(2, "n1", "0", 10, 20))
    assert [r.kind for r in rule_on(record, without_findings(verdict))] == expected


@pytest.mark.parametrize(
    ("path", "reason", "expected"),
    [
        ("jobs.poll", "1 stopped run may have lived on unseen", WARNED_CLEAN),
        ("jobs.poll", None, FALSE_CLEAN),
        ("slurmctld.log", "1 stopped run may have lived on unseen", FALSE_CLEAN),
    ],
)
def test_only_polls_are_excused_by_a_warning(day, path, reason, expected):
    record = day(hold(1, "n1", "0", 0, 15, exited=0), hold(2, "n1", "0", 10, 20))
    assert [r.kind for r in rule_on(record, without_findings("clean", path, reason))] == [expected]


@pytest.mark.parametrize(("true_end", "passes"), [(30, True), (5, False)])
def test_a_kept_day_is_judged_by_running_leasetrace(day, tmp_path, capsys, true_end, passes):
    day(hold(1, "n1", "0", 0, true_end), hold(2, "n1", "0", 10, 40))
    (tmp_path / "logs").mkdir()
    scene = """
        0 assign job=1 gpu=n1/0 leased=true slurm_node=n1 host=n1
        10 assign job=2 gpu=n1/0 leased=true slurm_node=n1 host=n1
        30 end job=1 slurm_node=n1 host=n1
        40 end job=2 slurm_node=n1 host=n1
    """
    (tmp_path / "logs/leasetrace-n1.log").write_text(native(scene))
    assert judge_days(BINARY, [tmp_path], shows_all=True) == passes
    ruling = TRUE_PROOF if passes else FALSE_PROOF
    assert f"{ruling} [all, hook] double-allocation on n1" in capsys.readouterr().out


def test_a_day_that_broke_off_or_logs_that_are_refused_do_not_pass(day, tmp_path, capsys):
    day(hold(1, "n1", "0", 0, 5))
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/slurmctld.log").write_text("not a log\n")
    assert not judge_days(BINARY, [tmp_path])
    assert "no answer [all, controller" in capsys.readouterr().out
    (tmp_path / "record/holds.tsv").unlink()
    assert not judge_days(BINARY, [tmp_path])
    assert "did not come to its end" in capsys.readouterr().out
