"""TORQUE and PBS Pro. Apart from the shared ones, the files are written from the documentation."""

import csv
import json
import random
import re

import pytest
from batch import check, epoch, holds, local, malformed, series, write
from harness import CORPUS, SHARED, ask, at, coverage, needs_shared, run, summary

CLASH = [("double-allocation", ["2.s", "1.s"], "0", "proven")]
SUSPICION = [("double-allocation", ["2.s", "1.s"], "0", "suspected")]


def job(number, start, state="R", gpus="n1-gpu/0", nodes="1:gpus=1", end=None, **more):
    """One job's attributes, in qstat's spelling. `__` in a name stands for a dot."""
    attributes = {
        "job_state": state,
        "Job_Owner": "u@login",
        "ctime": local(0),
        "Resource_List.nodes": nodes,
    }
    if start is not None:
        attributes |= {"exec_host": "n1/0", "exec_gpus": gpus, "start_time": local(start)}
    if end is not None:
        attributes |= {"comp_time": local(end), "exit_status": 0}
    attributes |= {name.replace("__", "."): value for name, value in more.items()}
    return f"{number}.s", {name: value for name, value in attributes.items() if value is not None}


def text(*jobs):
    return "".join(
        f"Job Id: {name}\n"
        + "".join(f"    {key} = {value}\n" for key, value in attributes.items())
        + "\n"
        for name, attributes in jobs
    )


def nested(attributes):
    tree = {}
    for name, value in attributes.items():
        group, _, key = name.rpartition(".")
        (tree.setdefault(group, {}) if group else tree)[key] = value
    return tree


def xml(*jobs):
    def elements(tree):
        return "".join(
            f"<{k}>{elements(v) if isinstance(v, dict) else v}</{k}>" for k, v in tree.items()
        )

    body = "".join(
        f"<Job><Job_Id>{name}</Job_Id>{elements(nested(fields))}</Job>" for name, fields in jobs
    )
    return f'<?xml version="1.0"?>\n<Data>{body}</Data>\n'


def poll(seconds, *jobs, form=text):
    return f"# leasetrace poll {at(seconds)}\n" + form(*jobs)


def as_json(seconds, *jobs):
    listing = {"timestamp": epoch(seconds), "pbs_version": "2022.1", "pbs_server": "s"}
    return (
        json.dumps(listing | ({"Jobs": {n: nested(a) for n, a in jobs}} if jobs else {}), indent=4)
        + "\n"
    )


def record(seconds, kind, number, body=""):
    body = re.sub(r"@(\d+)", lambda match: str(epoch(int(match[1]))), body)
    return f"{local(seconds, '%m/%d/%Y %H:%M:%S')};{kind};{number}.s;{body}\n"


def ran(number, start, end, place="exec_vnode=(n1:ngpus=1)", kind="E"):
    return record(
        end, kind, number, f"user=u ctime=@0 start=@{start} {place} end=@{end} Exit_status=0"
    )


def node(name="n1", state="free", **more):
    lines = {"state": state, "ntype": "cluster"} | {
        k.replace("__", "."): v for k, v in more.items()
    }
    return f"{name}\n" + "".join(f"     {key} = {value}\n" for key, value in lines.items()) + "\n"


def test_the_corpus_case_has_its_one_fault_and_a_growing_job():
    options = ("--tz", "Europe/Brussels", CORPUS / "torque/qstat-poll/logs")
    jobs = ["704.head.lab.example", "703.head.lab.example"]
    assert summary(ask("check", *options)) == [("double-allocation", jobs, "0", "proven")]
    assert "passed its request of 16 GiB" in run("usage", "--job", "702", *options).stdout


@pytest.mark.parametrize("form", [text, xml])
def test_one_undated_listing_proves_an_overlap_but_not_with_a_finished_job(form):
    assert summary(check(form(job(1, 10), job(2, 50)))) == CLASH
    assert check(form(job(1, 10, "C", end=50), job(2, 50)))["verdict"] == "clean"
    assert check(form(job(1, 10, "C"), job(2, 50)))["verdict"] == "clean"
    assert check(form(job(1, 10, "E"), job(2, 50)))["verdict"] == "clean"


@pytest.mark.parametrize(
    ("first", "second", "found"),
    [
        ({"nodes": "1:gpus=1:shared"}, {"nodes": "1:gpus=1:default"}, []),
        ({"gpu_flags": 0}, {"gpu_flags": 1000}, []),
        ({"nodes": "1:gpus=1:shared"}, {"nodes": "1:gpus=1:exclusive_process"}, CLASH),
        ({"gpu_flags": 1003}, {"gpu_flags": 0}, CLASH),
        ({"gpus_reserved": "n1:0"}, {"gpus_reserved": "n1:0"}, CLASH),
        ({"gpus_reserved": "n1:2-3"}, {}, SUSPICION),
        ({"state": "S"}, {}, SUSPICION),
    ],
)
def test_what_makes_an_overlap_legal_or_doubtful(first, second, found):
    assert summary(check(poll(60, job(1, 10, **first), job(2, 50, **second)))) == found


@pytest.mark.parametrize("form", [text, xml])
def test_a_job_that_vanishes_between_polls_ends_where_it_was_last_seen(form):
    polls = poll(30, job(1, 10), form=form) + poll(90, job(2, 50), form=form)
    assert check(polls)["verdict"] == "clean"
    assert holds(polls) == [
        ("1.s", 1, "n1", "0", at(10), at(30)),
        ("2.s", 1, "n1", "0", at(50), None),
    ]


def test_undated_listings_joined_into_one_file_prove_nothing():
    old = job(1, 10, resources_used__walltime="00:00:20")
    assert summary(check(text(old) + text(job(2, 5000)))) == SUSPICION
    other = job(3, 5, gpus="n1-gpu/1")
    assert check(text(other, job(1, 10)) + text(other, job(2, 50)))["verdict"] == "clean"


def test_a_job_that_waits_again_has_two_runs():
    polls = (
        poll(30, job(1, 10)) + poll(90, job(1, None, "Q")) + poll(200, job(1, 150, start_count=2))
    )
    assert holds(polls) == [
        ("1.s", 1, "n1", "0", at(10), at(30)),
        ("1.s", 2, "n1", "0", at(150), None),
    ]


def test_a_job_deleted_after_a_requeue_did_not_hold_its_gpu_in_the_queue():
    polls = poll(30, job(1, 10)) + poll(90, job(1, None, "Q"), job(2, 50))
    assert check(polls + poll(200, job(1, 10, "C", end=180), job(2, 50)))["verdict"] == "clean"


def test_wrapped_values_and_hosts_with_gpu_in_their_name():
    listing = text(
        job(1, 10, gpus="a-gpu-1-gpu/1+a-g\n\tpu-1-gpu/0", nodes="1:gpus=2", Variable_List="A=1\nB")
    )
    assert [hold[2:4] for hold in holds(listing) if hold[3]] == [("a-gpu-1", "0"), ("a-gpu-1", "1")]
    assert malformed(check(listing)) == 0


def test_fewer_gpus_than_asked_for():
    assert summary(check(poll(60, job(1, 10, nodes="1:gpus=2")))) == [
        ("ineligible-placement", ["1.s"], "0", "proven")
    ]


def test_polls_in_utc_reveal_the_zone_of_the_jobs():
    west = -5 * 3600
    first = job(1, west + 10, ctime=local(west), resources_used__walltime="00:00:20")
    second = job(2, west + 50, ctime=local(west), resources_used__walltime="00:00:40")
    polls = poll(30, first) + poll(90, second)
    assert check(polls)["verdict"] == "clean"
    assert holds(polls)[0][4] == at(10)
    wrong = check(polls, "--tz", "UTC")
    assert summary(wrong) == SUSPICION
    assert "--tz" in coverage(wrong, "double-allocation")["reason"]


def test_memory_is_sampled_once_a_poll_however_often_it_is_read():
    polls = "".join(
        poll(t, job(1, 10, resources_used__mem=f"{t}mb", Resource_List__pmem="1gb"))
        for t in (30, 90)
    )
    assert series(polls + polls, "1.s", "mem_kb") == [(at(30), 30 * 1024), (at(90), 90 * 1024)]


def test_json_listings_count_gpus_against_the_node(tmp_path):
    def pro(number, start):
        vnode = "(n1[0]:ngpus=1:ncpus=2+n1[1]:ngpus=1)"
        return job(
            number,
            None,
            nodes=None,
            stime=local(start),
            exec_host="n1/0*2",
            exec_vnode=vnode,
            run_count=1,
        )

    waiting = job(4, None, "Q", estimated__exec_vnode="(n1:ngpus=2)")
    vnodes = "".join(
        node(f"n1[{i}]", resources_available__ngpus=2, resources_available__host="n1")
        for i in (0, 1)
    )
    fits = (
        as_json(60, pro(1, 10), pro(2, 20), waiting)
        + as_json(120, pro(1, 10), pro(3, 90))
        + as_json(180)
    )
    report = ask("check", write(tmp_path, nodes=vnodes, jobs=fits))
    assert (report["findings"], report["totals"], malformed(report)) == (
        [],
        {"jobs": 4, "runs": 3, "gpus": 4},
        0,
    )
    report = ask("check", write(tmp_path, jobs=as_json(60, pro(1, 10), pro(2, 20), pro(3, 30))))
    assert summary(report) == [("gpu-overcommit", ["3.s", "2.s", "1.s"], None, "proven")]


@pytest.mark.parametrize(
    ("log", "confidence"),
    [
        (ran(1, 10, 100) + ran(2, 50, 200), ["proven"]),
        (ran(1, 10, 50) + ran(2, 50, 200), []),
        (ran(1, 10, 40, kind="R") + ran(2, 50, 200) + ran(1, 200, 300), []),
        (
            record(90, "E", 1, "ctime=@0 start=0 exec_vnode=(n1:ngpus=1) end=@90")
            + ran(2, 50, 200),
            [],
        ),
        (record(20, "z", 1) + record(80, "r", 1) + ran(1, 10, 100) + ran(2, 30, 70), ["suspected"]),
        (record(20, "u", 1) + ran(1, 10, 100) + ran(2, 30, 70), ["suspected"]),
        (record(10, "S", 1, "start=@10 exec_vnode=(n1:ngpus=1)") + ran(2, 50, 200), ["suspected"]),
        (ran(1, 10, 100) + record(50, "S", 2, "start=@50 exec_vnode=(n1:ngpus=1)"), ["proven"]),
        (
            record(10, "S", 1, "start=@10 exec_vnode=(n1:ngpus=1)")
            + record(20, "D", 1)
            + ran(2, 50, 200),
            [],
        ),
        (
            record(10, "S", 1, "start=@10 exec_vnode=(n1:ngpus=1)")
            + record(20, "R", 1)
            + ran(2, 50, 200),
            [],
        ),
        (
            record(1, "S", 1, "start=@1 exec_vnode=(n1:ngpus=1) Resource_List.walltime=60")
            + ran(2, 9000, 9100),
            [],
        ),
        (
            ran(1, 10, 100, "exec_host=n1/0 Resource_List.nodes=1:gpus=1") + ran(2, 50, 200),
            ["proven"],
        ),
        (
            ran(1, 10, 100, "exec_host=n1/0 Resource_List.nodes=1:gpus=1:shared") + ran(2, 50, 200),
            [],
        ),
        (
            ran(1, 10, 100, "exec_host=n1/0+n2/0 Resource_List.nodes=1:gpus=1+1") + ran(2, 50, 200),
            [],
        ),
        (ran("1[]", 10, 100) + ran("1[1]", 10, 100), []),
    ],
)
def test_accounting_against_a_node_with_one_gpu(tmp_path, log, confidence):
    report = ask("check", write(tmp_path, log=log, nodes=node(gpus=1)))
    assert [finding["confidence"] for finding in report["findings"]] == confidence
    assert malformed(report) == 0


def test_a_start_whose_end_may_be_in_a_missing_file_proves_nothing(tmp_path):
    start = record(10, "S", 1, "start=@10 exec_vnode=(n1:ngpus=1)")
    write(tmp_path, nodes=node(gpus=1), day1=start, day2=ran(2, 50000, 50100))
    assert [finding["confidence"] for finding in ask("check", tmp_path)["findings"]] == [
        "suspected"
    ]
    assert ask("check", write(tmp_path, day2=ran(2, 500000, 500100)))["findings"] == []


def test_memory_requests_are_summed_against_the_node(tmp_path):
    log = "".join(
        ran(n, 10 * n, 100, "exec_host=n1/0 Resource_List.mem=6gb Resource_List.nodes=1")
        for n in (1, 2)
    )
    assert summary(
        ask("check", write(tmp_path, log=log, nodes=node(status="physmem=8388608kb")))
    ) == [("memory-overcommit", ["2.s", "1.s"], None, "proven")]
    assert (
        ask("check", write(tmp_path, nodes=node(resources_available__mem="12gb")))["findings"] == []
    )


def test_a_thousand_failed_launches_are_one_run():
    log = "".join(record(t, "S", 1, f"start=@{t} exec_host=n1/0") for t in range(1, 1000)) + ran(
        1, 999, 1200
    )
    assert holds(log) == [("1.s", 1, "n1", None, at(999), at(1200))]


def test_quoted_values_and_other_records_do_not_mislead():
    log = ran(1, 10, 50, 'jobname="a start=5 b" exec_vnode=(n1:ngpus=1) resources_used.mem=2kw')
    log += record(60, "B", "R7", "start=@1") + record(60, "L", "license", "floating license hour:0")
    assert holds(log) == [("1.s", 1, "n1", None, at(10), at(50))]
    assert check(log)["totals"]["jobs"] == 1
    assert series(log, "1.s", "mem_kb") == [(at(50), 16)]


def test_an_id_that_is_used_again_is_a_second_run():
    later = record(
        900100, "E", 1, "ctime=@899000 start=@900000 exec_vnode=(n1:ngpus=1) end=@900100"
    )
    assert [(hold[1], hold[5]) for hold in holds(ran(1, 10, 50) + later)] == [
        (1, at(50)),
        (2, at(900100)),
    ]


def test_accounting_gives_the_end_and_a_poll_the_gpu_in_any_order_of_files(tmp_path):
    write(
        tmp_path,
        log=ran(1, 11, 70, "exec_host=n1/0"),
        polls=poll(30, job(1, 10)) + poll(90, job(2, 50)),
    )
    one, other = (
        ask("check", *files)
        for files in (
            [tmp_path / "log", tmp_path / "polls"],
            [tmp_path / "polls", tmp_path / "log"],
        )
    )
    assert summary(one) == CLASH
    assert one["findings"] == other["findings"]


def test_a_start_on_a_node_that_stayed_down_is_only_suspected(tmp_path):
    polls = "".join(
        poll(t, form=lambda s=state: node(state=s, gpus=1))
        for t, state in [(0, "down"), (600, "down")]
    )
    write(tmp_path, nodes=polls, log=ran(1, 300, 400))
    assert summary(ask("check", tmp_path)) == [("ineligible-placement", ["1.s"], None, "suspected")]
    assert ask("check", write(tmp_path, log=ran(1, 700, 800)))["findings"] == []
    back = polls + poll(900, form=lambda: node(gpus=2))
    assert (
        ask("check", write(tmp_path, nodes=back, log=ran(1, 700, 990) + ran(2, 800, 990)))[
            "findings"
        ]
        == []
    )


def gpu_status(*gpus):
    groups = [
        f"gpu[{i}]=gpu_product_name=T4;gpu_memory_total=15000 MB;gpu_memory_used={used} MB;gpu_state={state};"
        "gpu_utilization=5%"
        for i, (used, state) in enumerate(gpus)
    ]
    return node(
        gpus=len(gpus),
        gpu_status=",".join([*reversed(groups), "driver_ver=1", f"timestamp={local(0)}"]),
    )


def test_gpu_status_shows_use_that_the_server_does_not_know_of():
    report = check(gpu_status((900, "Unallocated"), (0, "Exclusive")))
    assert summary(report) == [("ledger-mismatch", [], "0", "proven")]
    assert report["findings"][0]["cause"] == "wrong-device"
    innocent = check(gpu_status((11, "Unallocated"), (900, "Exclusive"), (900, "Shared")))
    assert innocent["findings"] == []
    assert coverage(innocent, "ledger-mismatch")["status"] == "checked"


@pytest.mark.parametrize(
    ("damaged", "complaint"),
    [
        (text(job(1, 10), job(2, 20, gpus="n1-gp")), "is not HOST-gpu/INDEX"),
        (text(job(1, 10, ctime="soon")), "'soon' is not a time"),
        (text(job(1, 10)) + "Job Id: 2.s\n    Job_Name = x\n", "no job_state"),
        (text(job(1, 10, start_time=None)), "no start_time"),
        (text(job(1, None, "Q", ctime=None)), "no time at all"),
        (text(job(1, 10)).rstrip() + "\nstray words\n", "expected 'name = value'"),
        (xml(job(1, 10), job(2, 20))[:-40], "cut short"),
        (xml(job(1, 10), job(2, 20, Job_Name="a<b")), "not valid XML"),
        (ran(1, 10, 50) + "03/01/2026 10:0", "expected 'MM/DD/YYYY"),
        (ran(1, 10, 50) + record(60, "S", 2, "user=u"), "no start="),
        (ran(1, 10, 50) + record(60, "E", 2, "ctime=@0 start=1772"), "long before ctime="),
        (node() + "n2\n", "no state"),
    ],
)
def test_damage_is_named(damaged, complaint):
    assert complaint in run("check", "--strict", "-", stdin=damaged, status=2).stderr
    assert malformed(check(damaged)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_correct_scheduler_is_never_accused_and_a_seen_fault_always_is(tmp_path, seed):
    """Random back-to-back jobs, seen through sparse polls and an accounting log that loses lines."""
    chance = random.Random(seed)
    runs, free_at = [], [0, 0, 0]
    for number in range(1, 80):
        gpu = chance.randrange(3)
        start = free_at[gpu] + chance.choice([0, 0, 1, 30])
        free_at[gpu] = start + chance.choice([0, 1, 20, 200, 900])
        runs.append((number, gpu, start, free_at[gpu]))

    def findings():
        polls = "".join(
            poll(
                t,
                *(
                    job(n, s, "R" if t < e else "C", f"n1-gpu/{g}", end=None if t < e else e)
                    for n, g, s, e in runs
                    if s <= t < e + 40
                ),
            )
            for t in range(5, max(free_at) + 100, 97)
        )
        log = "".join(
            ran(n, s, e, "exec_host=n1/0") for n, _, s, e in runs if chance.random() < 0.7
        )
        return summary(ask("check", write(tmp_path, polls=polls, log=log)))

    assert findings() == []
    number, gpu, start, _ = next(entry for entry in runs if entry[3] - entry[2] == 900)
    runs.append((99, gpu, start + 100, start + 400))
    assert findings() == [("double-allocation", ["99.s", f"{number}.s"], str(gpu), "proven")]


@needs_shared
def test_twenty_days_of_a_production_cluster():
    report = ask("check", SHARED / "public/torque-acct")
    assert (report["totals"]["jobs"], report["findings"], malformed(report)) == (7677, [], 0)
    assert sum(source["lines"] for source in report["sources"]) == 44177


@needs_shared
def test_a_production_node_whose_gpu_3_is_busy_and_unallocated():
    report = ask("check", SHARED / "public/torque-pbsnodes/pbsnodes_gpu.txt")
    assert summary(report) == [("ledger-mismatch", [], "3", "proven")]


@needs_shared
def test_the_memory_series_is_the_true_one():
    case = SHARED / "incidents/torque/qstat-poll"
    with (case / "truth/memory.tsv").open() as table:
        truth = [
            row for row in csv.DictReader(table, delimiter="\t") if row["job"].startswith("702.")
        ]
    expected = [(at(int(row["time_ms"]) / 1000 - epoch(0)), int(row["mem_kb"])) for row in truth]
    expected.append(("2026-03-09T09:55:00.000Z", 19968000))  # The truth lacks the closing figure.
    assert (
        series((case / "logs/qstat-f.poll").read_text(), "702", "mem_kb", "--tz", "Europe/Brussels")
        == expected
    )
