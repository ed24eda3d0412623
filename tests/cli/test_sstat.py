"""Polled sstat: a job's steps add up to its samples."""

import pytest
from batch import check, malformed, series, write
from harness import ROOT, ask, at, native, run, summary

RECORDED = ROOT / "tests/data/sstat"
TOTALS = "JobID|TRESUsageInTot"


def polls(header, *tables):
    """A poll a minute, from the first minute on; rows are separated by blanks."""
    return "".join(
        "\n".join([at(60 * n), header, *rows.split(), ""]) for n, rows in enumerate(tables, 1)
    )


def values(text, metric, *options, job="7"):
    return [value for _, value in series(text, job, metric, *options)]


@pytest.mark.parametrize(
    ("name", "job", "first"),
    [
        ("totals.poll", "1", 12380 + 24784),
        ("noconvert.poll", "1", 12380 + 24784),
        ("default.poll.gz", "1", 12380 + 2 * 12392),
        ("all-columns.poll.gz", "1", 12380 + 24784),
        ("all-columns.poll.gz", "3", 12248),  # listed twice in each poll
        ("fixed-width.poll", "1", 2 * 12392),  # without -a, the batch step is left out
    ],
)
def test_each_layout_of_the_real_command(name, job, first):
    result = ask("usage", "--strict", "--job", job, "--metric", "mem_kb", RECORDED / name)
    assert result["samples"][0]["value"] == first
    assert [source["format"] for source in ask("check", RECORDED / name)["sources"]] == ["sstat"]


def test_samples_join_the_slurm_job_and_its_request():
    result = ask("usage", "--job", "1", RECORDED / "totals.poll", RECORDED / "scontrol.poll.gz")
    (memory,) = [series for series in result["series"] if series["metric"] == "mem_kb"]
    assert (memory["run"], memory["samples"], memory["peak"]) == (1, 13, 12380 + 192848)
    (bound,) = memory["bounds"]
    assert (bound["kind"], bound["value"]) == ("request", 150 * 1024)
    assert bound["passed"] == "2026-12-25T08:42:42.383Z"


def test_units_and_gpu_figures():
    row = "7.0|cpu=1-00:00:05,gres/gpumem=2G,gres/gpuutil=150,mem=1.50M,vmem=2048"
    samples = ask("usage", "--job", "7", "-", stdin=polls(TOTALS, row))["samples"]
    assert {sample["metric"]: sample["value"] for sample in samples} == {
        "cpu_s": 86405,
        "gpu_mem_kb": 2 << 20,
        "gpu_util": 1.5,
        "mem_kb": 1536,
        "vmem_kb": 2,
    }


def test_cpu_time_keeps_ended_steps_and_begins_again_with_the_run(tmp_path):
    text = polls(
        TOTALS,
        "7.0|cpu=00:00:50 7.extern|cpu=213503982334-14:25:51",
        "7.1|cpu=00:10.000",
        "7.0|cpu=00:00:05",
    )
    scene = "0 assign job=7 gpu=g\n130 requeue job=7\n170 assign job=7 gpu=g\n"
    write(tmp_path, poll=text, log=native(scene))
    samples = ask("usage", "--strict", "--job", "7", tmp_path)["samples"]
    assert [(sample["run"], sample["value"]) for sample in samples] == [(1, 50), (1, 60), (2, 5)]


def test_max_rss_is_one_tasks_peak_and_not_the_jobs_memory():
    text = polls("JobID|MaxRSS|AveRSS", "7.0|9K|5K 7.batch|1K|1K", "7.1|2K|2K")
    (line,) = ask("usage", "--job", "7", "-", stdin=text)["series"]
    assert (line["metric"], line["high_water"]) == ("task_mem_kb", True)
    assert values(text, "task_mem_kb") == [9, 9]


@pytest.mark.parametrize("damaged", ["7.0|mem=lots", "7.0"])
def test_a_damaged_row_gives_no_sum_that_is_too_low(damaged):
    text = polls(TOTALS, "7.batch|mem=1K 7.0|mem=8K", f"7.batch|mem=1K {damaged} 8.0|mem=3K")
    assert malformed(check(text)) == 1
    assert (values(text, "mem_kb"), values(text, "mem_kb", job="8")) == ([9], [3])


def test_a_shell_loop_without_headers():
    text = f"{at(0)}\nsstat: error: No steps running for job 7\n{at(60)}\n7.0   2   4K\n"
    options = ("--strict", "--format", "sstat", "--columns", "JobID,NTasks,AveRSS")
    assert series(text, "7", "mem_kb", *options) == [(at(60), 8)]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"{TOTALS}\n7.0|mem=1K\n", "does not say when"),
        (polls("JobID|AveRSS", "7.0|1K"), "no AveRSS with NTasks"),
    ],
)
def test_unusable_output(text, complaint):
    message = run("usage", "--job", "7", "-", stdin=text, status=2).stderr
    assert complaint in message and "leasetrace record" in message


def test_samples_do_not_stand_in_for_the_schedulers_record(tmp_path):
    scene = "0 gpu gpu=n/0,n/1 node=n\n0 submit job=7\n0 assign job=7 gpu=n/0\n"
    scene += "".join(f"{60 * n} device gpu=n/1 mem_mb=900\n" for n in range(1, 5))
    write(tmp_path, log=native(scene), poll=polls(TOTALS, *["7.0|mem=1K"] * 5))
    assert summary(ask("check", tmp_path)) == []
    write(tmp_path, log=native(scene + "300 end job=7\n"))
    assert summary(ask("check", tmp_path)) == [("ledger-mismatch", [], "1", "proven")]
