"""Grid Engine's accounting, written from its manual page."""

import json
import re

import pytest
from batch import check, epoch, holds, malformed, series, write
from harness import ask, at, native, run, summary


def line(number, start, end, category="-l gpu=1,h_rt=60", scale=1, task=0, pe_task="NONE", used=0):
    fields = ["0"] * 45
    fields[:7] = ["all.q", "n1", "g", "u", "name", str(number), "sge"]
    fields[8:11] = [str(epoch(t) * scale if t is not None else 0) for t in (0, start, end)]
    fields[13] = fields[36] = str(used)
    fields[33:36] = ["NONE", "1", str(task)]
    fields[39:43] = [category, "0", pe_task, "2048.0"]
    return ":".join(fields) + "\n"


@pytest.mark.parametrize("scale", [1, 1000, 1000000])
def test_each_unit_of_time(scale):
    log = "# Version: 8\n" + line(7, 10, 50, scale=scale, task=3)
    assert holds(log) == [("7.3", 1, "n1", None, at(10), at(50))]
    assert series(log, "7.3", "vmem_kb") == [(at(50), 2)]


@pytest.mark.parametrize(
    ("first", "is_fault"),
    [
        (line(1, 10, 100), True),
        (line(1, 10, 50), False),
        (line(1, 10, 20) + line(1, 300, 400), False),
        (line(1, None, 100), False),
        (line(1, 10, 100, pe_task="1.n1"), False),
        (line(1, 10, 100, "-l gpu_mem=4"), False),
        (line(1, 10, 100, "-soft -l gpu=1"), False),
    ],
)
def test_counts_against_a_node_with_one_gpu(tmp_path, first, is_fault):
    report = ask(
        "check",
        write(tmp_path, nodes=native("0 node node=n1 gpus=1"), log=first + line(2, 50, 200)),
    )
    assert summary(report) == [("gpu-overcommit", ["2", "1"], None, "proven")] * is_fault


def test_alone_it_cannot_be_called_clean():
    assert check(line(1, 10, 50))["verdict"] == "unknown"


def test_a_job_without_any_time_still_counts():
    report = check(line(1, 10, 50) + line(2, None, None).replace(str(epoch(0)), "0"))
    assert (report["totals"]["jobs"], report["totals"]["runs"], malformed(report)) == (2, 1, 0)


def test_a_line_that_contradicts_itself_is_named():
    for broken, words in [
        (line(2, 50, 20), "a run ends before it starts"),
        (line(2, None, 90, used=40), "no file has its start"),
    ]:
        assert re.search(f":2: .*{words}", run("check", "-", stdin=line(1, 10, 50) + broken).stderr)


def test_node_sizes_are_not_asked_for_twice(tmp_path):
    def reasons():
        return " ".join(row["reason"] or "" for row in ask("check", tmp_path)["coverage"])

    write(tmp_path, log=line(1, 10, 50))
    assert "`node` events" in reasons()
    write(tmp_path, nodes=native("0 node node=n1 gpus=1"))
    assert "`node` events" not in reasons()


def test_json_lines():
    times = {
        key: epoch(t) * 1000000
        for key, t in {"submission_time": 0, "start_time": 10, "end_time": 50}.items()
    }
    job = {
        "job_number": 7,
        "qname": "q",
        "hostname": "n1",
        "category": "-l gpu=2",
        "failed": 100,
        **times,
    }
    log = json.dumps(job | {"usage": {"rusage": {"ru_maxrss": 64, "ru_nswap": 2**64 - 1}}}) + "\n"
    assert holds(log) == [("7", 1, "n1", None, at(10), at(50))]
    assert series(log, "7", "mem_kb") == [(at(50), 64)]
    assert malformed(check(log + '{"qname": "q"}\n')) == 1


def test_a_short_line_is_named():
    assert (
        ":2: expected at least"
        in run("check", "--strict", "-", stdin=line(1, 10, 50) + "q:n1\n", status=2).stderr
    )
