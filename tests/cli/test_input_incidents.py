"""Whole incidents of each scheduler, as they really arrive and with parts of them lost."""

import csv
import io
import json
import os
import re
from random import Random

import pytest
import yaml
from harness import CORPUS, ask, at, proven, run
from mangle import HARMLESS, LOSSES, files_of, some_files, write_files

SEEDS = range(int(os.environ.get("LEASETRACE_SEEDS", "3")))
CASES = ["slurm/double-grestypes", "htcondor/two-startds", "htcondor/usage", "torque/qstat-poll"]


def options_of(case):
    return [
        "--tz",
        yaml.safe_load((CORPUS / case / "case.yaml").read_text()).get("tz", "UTC"),
        "--year",
        "2026",
    ]


def answer(folder, files, options):
    report = ask("check", write_files(folder, files), *options)
    keys = "check", "confidence", "jobs", "node", "gpu", "start", "end", "cause"
    return {
        "findings": [[finding[key] for key in keys] for finding in report["findings"]],
        "coverage": [(entry["check"], entry["status"]) for entry in report["coverage"]],
        "totals": report["totals"],
        "formats": {source["format"] for source in report["sources"]},
        "malformed": sum(source["malformed"] for source in report["sources"]),
        "holds": sorted(map(str, ask("timeline", folder, *options)["holds"])),
    }


@pytest.fixture(scope="module", params=CASES)
def incident(request, tmp_path_factory):
    files, options = files_of(CORPUS / request.param / "logs"), options_of(request.param)
    whole = answer(tmp_path_factory.mktemp("whole"), files, options)
    assert whole["holds"]
    return files, options, whole


@pytest.mark.parametrize("change", HARMLESS)
def test_a_harmless_change_leaves_the_answer(tmp_path, incident, change):
    files, options, whole = incident
    assert answer(tmp_path, HARMLESS[change](files, Random(1)), options) == whole


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("loss", LOSSES)
def test_less_evidence_proves_nothing_new(tmp_path, incident, loss, seed):
    files, options, whole = incident
    random = Random(f"{loss}{seed}")
    write_files(tmp_path, LOSSES[loss](some_files(files, random) if seed % 3 else files, random))
    done = run("check", tmp_path, *options, "--json")
    known = {(check, job) for check, _, jobs, *_ in whole["findings"] for job in jobs}
    # Without the GPUs' indexes, the same fault shows as a count.
    known |= {("gpu-overcommit", job) for check, job in known if check == "double-allocation"}
    for finding in proven(json.loads(done.stdout)) if done.returncode != 2 else []:
        assert any((finding["check"], job) in known for job in finding["jobs"]), finding


def test_a_step_that_a_spreadsheet_took_for_a_number_is_no_second_run():
    table = (
        "JobID,User,State,Start,End,NodeList,AllocTRES\n"
        '28,ann,COMPLETED,1772359200,1772359300,n1,"cpu=1,gres/gpu=2"\n'
        '28,,COMPLETED,1772359250,1772359260,n1,"cpu=1,gres/gpu=2"\n'
    )
    assert len(ask("timeline", "-", stdin=table)["holds"]) == 1
    requeued = table.replace(
        "28,,COMPLETED,1772359250,1772359260", "28,ann,COMPLETED,1772359350,1772359360"
    )
    assert len(ask("timeline", "-", stdin=requeued)["holds"]) == 2


def test_a_stray_line_is_no_part_of_the_value_above_it():
    job = (
        "# leasetrace poll 2026-03-01T10:00:15.000Z\nJobId=4 JobName=a UserId=u(1) JobState=RUNNING SubmitTime=2026-03-01T10:00:00 "
        "StartTime=2026-03-01T10:00:05 RunTime=00:00:10 NodeList=n1 NumNodes=1 Features=(null) "
        "Nodes=n1 CPU_IDs=0 Mem=10 GRES=gpu:v100:1(IDX:2) TresPerNode=gres:gpu:1\n"
    )
    report = ask("check", "-", stdin=job + "Connection to head closed.\n")
    assert (report["totals"]["runs"], report["findings"]) == (1, [])


@pytest.mark.parametrize(
    "dialect", [{"delimiter": ";"}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}]
)
def test_a_csv_that_a_spreadsheet_saved_again(dialect):
    table = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,qos,creation_time,scheduled_time\np,1000,9,2,1000,LS,5,7\n"
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([*csv.reader(table.splitlines()), [""] * 8])
    (hold,) = ask("timeline", "-", "--strict", stdin=text.getvalue())["holds"]
    assert [hold] == ask("timeline", "-", stdin=table)["holds"]
    assert ask("check", "-", stdin=table + "Total,1000,9,2,1000,,5,7\n")["totals"]["jobs"] == 1


@pytest.mark.parametrize(("memory", "confidences"), [(2048, []), (0, ["proven"])])
def test_a_suspended_job_that_no_file_shows_is_no_leak(memory, confidences):
    node = f"NodeName=n1 CPUTot=4 Gres=gpu:1 GresUsed=gpu:1(IDX:0) AllocMem={memory} State=IDLE\n"
    polls = "".join(f"# leasetrace poll {at(seconds)}\n{node}" for seconds in (0, 10, 20))
    assert [
        finding["confidence"] for finding in ask("check", "-", stdin=polls)["findings"]
    ] == confidences


def test_a_start_log_keeps_its_host_and_its_runs_through_a_rotation(tmp_path):
    log = files_of(CORPUS / "htcondor/usage/logs")["ep01/StartLog"]
    mid_run = log.index(b"\n", log.index(b"Remote job ID is")) + 1
    options = options_of("htcondor/usage")
    rotated = answer(
        tmp_path / "rotated", {"StartLog.old": log[:mid_run], "StartLog": log[mid_run:]}, options
    )
    assert rotated == answer(tmp_path / "whole", {"StartLog": log}, options)


def test_an_ad_that_is_cut_between_two_lines_is_not_used():
    history = files_of(CORPUS / "htcondor/clean-xml/logs")["ap01/epoch_history"]
    ad = max(re.split(r"\*\*\*.*\n", history.decode()), key=len)
    first, second = ad + "\n", re.sub(r"ClusterId = \d+", "ClusterId = 77", ad)
    assert ask("check", "-", stdin=first + second.rstrip())["sources"][0]["malformed"] == 0
    cut = second[: second.index("\n", len(second) // 2) + 1]
    assert "this ad is cut short" in run("check", "-", stdin=first + cut).stderr


def test_an_ad_with_times_in_milliseconds_is_not_passed_over_in_silence():
    ads = files_of(CORPUS / "htcondor/clean-json/logs")["condor_history.json"]
    with_points = re.sub(rb"(: 1\d{9})\b", rb"\1.0", ads)
    assert ask("timeline", "-", stdin=with_points) == ask("timeline", "-", stdin=ads)
    in_milliseconds = re.sub(rb"(: 1\d{9})\b", rb"\g<1>000", ads)
    assert "is not in seconds since 1970" in run("check", "-", stdin=in_milliseconds).stderr


def test_a_log_that_begins_among_a_grants_blocks_proves_no_shortfall(tmp_path):
    lines = [
        "  gres_bit_alloc[0]:0-1 of 4",
        "gres_job_state gres:gpu(7696487) type:v100(808464758) job:4 flags:",
        "  gres_cnt_node_alloc[0]:NULL",
        "  gres_bit_alloc[0]: of 4",
        "sched: Allocate JobId=4 NodeList=gpu02 #CPUs=1 Partition=gpu",
    ]
    log = "".join(f"[2026-03-01T10:00:05.282] {line}\n" for line in lines)
    table = (
        "JobID|State|Submit|Start|End|NodeList|ReqTRES|AllocTRES\n"
        "4|COMPLETED|2026-03-01T10:00:00|2026-03-01T10:00:05|2026-03-01T10:01:00|gpu02|gres/gpu=2|gres/gpu=2\n"
    )
    report = ask(
        "check", write_files(tmp_path, {"slurmctld.log": log.encode(), "sacct.psv": table.encode()})
    )
    assert (report["totals"]["runs"], report["findings"]) == (1, [])
