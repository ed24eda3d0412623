"""The public traces, and the counts of every shared file that the batch parsers read."""

import json

import pytest
from batch import check, holds, local, malformed, write
from harness import SHARED, ask, at, needs_shared, run, summary

PODS = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n"
NODES = "sn,cpu_milli,memory_mib,gpu,model\ncpu,8000,9000,0,\nsmall,8000,9000,1,T4\nbig,8000,9000,1,A10\n"


def test_pods_replay_on_their_models_and_share_by_thousandths(tmp_path):
    pods = "".join(f"p{n},1500,100,1,500,T4|T4,LS,Running,0,100,0\n" for n in range(3))
    write(
        tmp_path, pods=PODS + pods + "never,1000,100,1,1000,A10,BE,Pending,500,600,\n", nodes=NODES
    )
    assert ask("check", tmp_path)["totals"] == {"jobs": 4, "runs": 3, "gpus": 2}
    result = ask(
        "replay", "--inventory", tmp_path / "nodes", tmp_path / "pods", "--emit", tmp_path / "out"
    )
    assert (result["verdict"], result["replayed"]["jobs_finished"]) == ("pass", 3)
    placed = [
        (hold[2], hold[4][14:19])
        for hold in holds((tmp_path / "out").read_text())
        if hold[0] != "never"
    ]
    assert placed == [("small", "00:00"), ("small", "00:00"), ("small", "01:40")]


def test_a_trace_without_placements_is_not_called_clean():
    assert check(PODS + "p,1000,100,1,1000,,BE,Running,0,100,0\n")["verdict"] == "unknown"


def test_damaged_lists():
    assert malformed(check(PODS + "p,1000,100,x,1000,,BE,Running,0,100,0\nq,1\n" + PODS)) == 2
    assert malformed(check(NODES + "n,1,1,many,T4\n")) == 1
    untimed = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1,1,1,1000\n"
    assert "no creation_time" in run("check", "-", stdin=untimed, status=2).stderr


def philly(*jobs):
    def stamp(time):
        return local(time, "%Y-%m-%d %H:%M:%S") if isinstance(time, int) else time

    def attempt(start, end):
        return {
            "start_time": stamp(start),
            "end_time": stamp(end),
            "detail": [{"ip": "m1", "gpus": ["gpu0"]}],
        }

    records = [
        {
            "status": "Pass",
            "vc": "v",
            "jobid": f"app_{n}",
            "attempts": [attempt(*a) for a in attempts],
            "submitted_time": "2017-10-01 00:00:00",
            "user": "u",
        }
        for n, attempts in enumerate(jobs, 1)
    ]
    return json.dumps(records, indent=4)


def test_philly_names_its_gpus():
    assert summary(check(philly([(10, 100)], [(50, 200)]))) == [
        ("double-allocation", ["app_2", "app_1"], "gpu0", "proven")
    ]
    assert holds(philly([(10, 20), (30, 40)], [], [("None", 50)])) == [
        ("app_1", 1, "m1", "gpu0", at(10), at(20)),
        ("app_1", 2, "m1", "gpu0", at(30), at(40)),
    ]


@pytest.mark.parametrize("attempts", [[(10, "None")], [(10, None), (5000, 6000)]])
def test_an_attempt_without_an_end_does_not_run_for_ever(attempts):
    assert check(philly(attempts, [(50, 200)]))["verdict"] == "clean"


def test_the_hour_that_philly_repeated_proves_nothing():
    log = philly(
        [("2017-11-05 00:30:00", "2017-11-05 01:50:00")],
        [("2017-11-05 01:10:00", "2017-11-05 03:00:00")],
    )
    assert [finding["confidence"] for finding in check(log)["findings"]] == ["suspected"]


def test_damaged_philly_records():
    assert malformed(check(philly([(10, "soon")], []).replace('"app_2"', "2"))) == 2


def listed_files():
    """Each row of the shared list that these parsers read, as a path and four counts."""
    folders = ("torque-", "pbspro-", "lsf/", "gridengine/", "nvidia-smi/", "alibaba-openb/")
    for row in (SHARED / "public/SOURCES.md").read_text().splitlines():
        cells = [cell.strip() for cell in row.split("|")]
        if len(cells) > 10 and cells[1].startswith(folders):
            yield cells[1], *(0 if cell == "-" else int(cell) for cell in cells[7:11])


# A TORQUE job that asks only for partition=gpu has a request, but no known number of GPUs.
COUNT_JOBS = """
    SELECT count(*), count(started), count(*) FILTER (WHERE coalesce(gpus, user IS NOT NULL) > 0)
    FROM jobs"""


@needs_shared
def test_every_public_file_is_read_with_its_counts(tmp_path):
    rows = list(listed_files())
    assert len(rows) == 36
    for n, (path, _, jobs, started, gpu_jobs) in enumerate(rows):
        case = tmp_path / f"{n}.db"
        report = ask("check", "--strict", "--db", case, SHARED / "public" / path)
        assert {finding["check"] for finding in report["findings"]} <= {"ledger-mismatch"}, path
        counts = run("sql", COUNT_JOBS, case, status=0).stdout.split()[-3:]
        # The list counts a job that bacct prints twice as two starts.
        assert [int(count) for count in counts] == [jobs, min(started, jobs), gpu_jobs], path


@needs_shared
@pytest.mark.parametrize(
    ("path", "gpus"),
    [
        ("torque-pbsnodes/pbsnodes_genius.txt", 62 + 3 + 31),
        ("torque-pbsnodes/pbsnodes_gpu.txt", 4),
        ("alibaba-openb/openb_node_list_all_node.csv", 6212),
    ],
)
def test_public_inventories(path, gpus):
    assert ask("check", SHARED / "public" / path)["totals"]["gpus"] == gpus


def replay_openb(pods, *options):
    folder = SHARED / "public/alibaba-openb"
    nodes = folder / "openb_node_list_all_node.csv"
    return ask("replay", "--inventory", nodes, *options, folder / f"openb_pod_list_{pods}.csv")


@needs_shared
@pytest.mark.parametrize(("options", "queues"), [((), False), (("--keep-nodes", "0.005"), True)])
def test_openb_replays_without_a_finding_or_a_lost_job(options, queues):
    result = replay_openb("default", *options)
    replayed = result["replayed"]
    assert (result["verdict"], replayed["findings"], replayed["jobs_finished"]) == (
        "pass",
        {},
        7255,
    )
    assert (replayed["max_wait_s"] > 0) == queues


@needs_shared
def test_openb_with_models_loses_only_the_pod_that_fits_no_node():
    """It asks for 120 CPUs and G2 GPUs, and every G2 node has 96."""
    result = replay_openb("gpuspec33", "--keep-nodes", "0.005")
    assert (result["replayed"]["findings"], result["unfinished_jobs"]) == ({}, ["openb-pod-1639"])
    assert result["replayed"]["preemptions"] > 0
