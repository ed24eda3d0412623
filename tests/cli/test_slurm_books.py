"""Where Slurm's records do not add up, leasetrace is less sure, and says so."""

import json

import pytest
from harness import at, coverage, run
from slurm import (
    CONF,
    EPOCH,
    Site,
    batch,
    cancel,
    done,
    local,
    log,
    poll,
    row,
    sacct,
    show_job,
    start,
)

PROVEN = [("double-allocation", ["2", "1"], "proven")]
SUSPECTED = [("double-allocation", ["2", "1"], "suspected")]
FIRST, SECOND = start(1, 1, "n1", "0"), start(20, 2, "n1", "0")


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def printed(site):
    done = run("check", "--tz", "UTC", site.folder)
    return done.stdout + done.stderr


def silent_start(seconds, job, node, index):
    """All that 26.05 logs of a start by backfill, under DebugFlags=Gres."""
    block = [
        f"gres_job_state gres:gpu(1) type:a100(2) job:{job} flags:",
        "  gres_per_node:1 node_cnt:1",
        "  gres_cnt_node_alloc[0]:1",
        f"  gres_bit_alloc[0]:{index} of 2",
    ]
    lines = [
        "select/cons_tres: _sock_gres_log: Sock_gres state for n1",
        f"gres/gpu: state for {node}",
        f"  gres_bit_alloc:{index} of 2",
        *block,
        "select/cons_tres: select_p_select_nodeinfo_set: Alloc GRES",
        block[0],
        *block[2:],
    ]
    return "".join(f"{seconds} {line}\n" for line in lines)


def without(text, words):
    return "".join(line for line in text.splitlines(keepends=True) if words not in line)


@pytest.mark.parametrize("node, expected", [("n1", PROVEN), ("n2", [])])
def test_a_start_that_only_gres_lines_show_is_a_run(site, node, expected):
    site(slurmctld_log=log(FIRST, silent_start(20, 2, node, 0), done(60, 1), done(60, 2)))
    assert site.findings() == expected
    assert ("2", node, "0", at(20), at(60)) in site.holds()


def test_a_grant_is_not_put_on_the_node_of_the_job_before(site):
    second = without(silent_start(20, 2, "n2", 0), "gres/gpu: state for")
    site(slurmctld_log=log(silent_start(1, 1, "n1", 0), second, done(60, 1), done(60, 2)))
    assert site.findings() == []
    assert "job 2 is granted GPUs on nodes that the log does not name" in printed(site)


def test_a_grant_that_is_repeated_is_no_second_run(site):
    site(slurmctld_log=log(FIRST, silent_start(30, 1, "n1", 0), done(60, 1)))
    assert site.holds() == [("1", "n1", "0", at(1), at(60))]


@pytest.mark.parametrize(
    "line, expected",
    [
        ("10 relocate: JobId=1 handed over", SUSPECTED),
        ("30 relocate: JobId=1 handed over", PROVEN),
        ("10 email msg to root: Slurm JobId=1 began", PROVEN),
    ],
)
def test_an_unknown_line_about_the_holder_casts_doubt_from_then_on(site, line, expected):
    site(slurmctld_log=log(FIRST, line, SECOND, done(60, 1), done(60, 2)))
    assert site.findings() == expected
    assert ("does not understand" in printed(site)) == ("relocate" in line)


def test_a_job_that_ends_and_never_started_is_not_covered(site):
    submit = "2 _slurm_rpc_submit_batch_job: JobId=2 InitPrio=1 usec=1"
    site(slurmctld_log=log(start(1, 1, "n1"), submit, done(60, 1), done(60, 2)))
    assert "job 2 is seen to end and never to start" in printed(site)
    site(slurmctld_log=log(start(1, 1, "n1"), submit, done(60, 1), cancel(60, 2)))
    assert "never to start" not in printed(site)


def test_a_log_of_which_nothing_is_understood_is_no_idle_cluster(site):
    lines = "0 slurmctld version 99.05.0 started on cluster test\n1 placed JobId=1 on n1"
    report = site(slurmctld_log=log(lines)).ask("check")
    assert report["verdict"] == "unknown"
    assert "none of its 1 lines about jobs is understood" in printed(site)


@pytest.mark.parametrize("nodes, confidence", [(1, "proven"), (2, "suspected")])
def test_a_row_that_contradicts_itself_proves_nothing(site, nodes, confidence):
    first = row(1, 1, 60, gpus=2, AllocTRES=f"cpu=1,gres/gpu=2,node={nodes}")
    site(slurm_conf=CONF, sacct_txt=sacct(first, row(2, 20, 60)))
    assert site.findings() == [("gpu-overcommit", ["2", "1"], confidence)]


@pytest.mark.parametrize("gone, expected", [(11, []), (None, SUSPECTED), (40, PROVEN)])
def test_an_exit_is_seen_and_not_assumed(site, gone, expected):
    signal = "10 [1.batch] error: *** JOB 1 ON n1 CANCELLED AT 2026-03-01T10:00:10 ***"
    site(
        slurmctld_log=log(FIRST, cancel(10, 1), SECOND, done(60, 2)),
        n1_log=log(batch(1, 1, gone), signal, batch(2, 20, 60)),
    )
    assert site.findings() == expected


@pytest.mark.parametrize(
    "line, expected",
    [
        ("10 sched: _update_job: setting nodes to n2 for JobId=1", []),
        ("10 Removing failed node n1 from JobId=1", []),
        ("10 sched: _update_job: setting nodes to n1 for JobId=1", PROVEN),
        ("30 sched: _update_job: setting nodes to n2 for JobId=1", PROVEN),
    ],
)
def test_a_job_that_shrinks_holds_only_the_nodes_that_it_keeps(site, line, expected):
    site(slurmctld_log=log(start(1, 1, "n[1-2]", "0", "0"), line, SECOND, done(60, 1), done(60, 2)))
    assert site.findings() == expected


def test_two_clusters_are_refused_by_name(site):
    started = "0 slurmctld version 24.11.5 started on cluster {}"
    site(slurm_conf=CONF, slurmctld_log=log(started.format("test"), FIRST, done(60, 1)))
    assert site.ask("check")["verdict"] == "clean"
    site(slurmctld_log=log(started.format("other"), FIRST, done(60, 1)))
    refused = run("check", site.folder, status=2).stderr
    assert "cluster test" in refused and "cluster other" in refused


def test_coverage_asks_only_for_what_is_missing(site):
    def advice():
        return coverage(site.ask("check"), "double-allocation")["reason"]

    site(slurmctld_log=log(FIRST, cancel(10, 1)))
    assert "collect the slurmd logs" in advice()
    site(n2_log=log(batch(2, 1, 5)))
    assert "collect the slurmd logs" not in advice()
    assert "do not cover their nodes" in advice()


def test_a_size_that_one_run_exceeds_proves_nothing_until_then(site):
    node = "NodeName=n1 CPUTot=16 Gres=gpu:2 State=IDLE\n"
    rows = [row(1, 1, 60, gpus=2), row(2, 20, 60)]
    site(nodes_txt=f"# leasetrace poll {at(0)}\n{node}", sacct_txt=sacct(*rows))
    assert site.findings() == [("gpu-overcommit", ["2", "1"], "proven")]
    assert site(sacct_txt=sacct(*rows, row(3, 70, 80, gpus=3))).findings() == []


def json_row(job, state, nodes, gpus, submit, begin, end):
    times = {"submission": submit, "start": begin, "end": end}
    return {
        "job_id": job,
        "state": {"current": state},
        "nodes": nodes,
        "time": {name: EPOCH + seconds for name, seconds in times.items()},
        "tres": {"allocated": [{"type": "gres", "name": "gpu", "count": gpus}]},
        "steps": [],
    }


@pytest.mark.parametrize("restart", [1, 10])
@pytest.mark.parametrize("kept, clashes", [("n2", False), ("n1", True)])
def test_the_row_after_a_resize_has_the_nodes_that_were_kept(site, restart, kept, clashes):
    rows = [
        json_row(1, ["PENDING", "RESIZING"], "n[1-2]", 4, 0, 1, 10),
        json_row(1, ["COMPLETED"], kept, 2, 10, restart, 60),
        json_row(2, ["COMPLETED"], "n1", 1, 0, 20, 60),
    ]
    site(slurm_conf=CONF, sacct_json=json.dumps({"jobs": rows}))
    assert site.findings() == ([("gpu-overcommit", ["2", "1"], "proven")] if clashes else [])


@pytest.mark.parametrize(
    "given, expected", [(2, []), (1, [("ineligible-placement", ["1"], "proven")])]
)
def test_too_few_gpus_is_proven_only_where_the_accounting_agrees(site, given, expected):
    first = row(1, 1, 60, gpus=2, AllocTRES=f"cpu=1,gres/gpu={given},node=1")
    assert (
        site(slurmctld_log=log(FIRST, done(60, 1)), sacct_txt=sacct(first)).findings() == expected
    )


@pytest.mark.parametrize("index, gpus", [("", 2), (" Index=0", 1)])
def test_equal_lines_are_two_devices_unless_they_are_numbered(site, index, gpus):
    device = f"0 Gres Name=gpu Type=a100 Count=1{index} Flags=HAS_FILE\n"
    site(n1_log=log(device * 2, "0 slurmd version 24.11.5 started", batch(1, 1, 9)))
    assert site.ask("check")["totals"]["gpus"] == gpus


@pytest.mark.parametrize("source", ["rows", "log"])
@pytest.mark.parametrize("kept, clashes", [(8, False), (39, True)])
def test_a_job_that_gives_memory_back_counts_with_the_least_that_it_had(
    site, source, kept, clashes
):
    def with_memory(gigabytes, *what, **more):
        tres = f"cpu=1,gres/gpu=1,mem={gigabytes}G,node=1"
        return row(*what, ReqTRES=tres, AllocTRES=tres, **more)

    first = [with_memory(40, 1, 1, 10, state="RESIZING"), with_memory(kept, 1, 10, 60)]
    if source == "log":
        first = [with_memory(40, 1, 1, 60)]
        cut = f"10 _update_job_mem_running: reducing memory to {kept * 1024}MB for running JobId=1"
        site(slurmctld_log=log(start(1, 1), cut, done(60, 1)))
    site(slurm_conf=CONF, sacct_txt=sacct(*first, with_memory(40, 2, 20, 60)))
    assert site.findings() == ([("memory-overcommit", ["2", "1"], "proven")] if clashes else [])


@pytest.mark.parametrize(
    "lines, expected",
    [
        ("40 [1.1] done with step", PROVEN),
        ("10 [1.1] done with step", []),
        (
            "10 [1.1] error: Rank 0 failed sending step completion message\n40 [1.1] done with step",
            SUSPECTED,
        ),
        ("10 [1.1] done with step\n40 [1.extern] done with step", SUSPECTED),
    ],
)
def test_the_nodes_logs_do_not_show_that_a_job_kept_a_further_node(site, lines, expected):
    signal = "50 [1.batch] error: *** JOB 1 ON n2 CANCELLED AT 2026-03-01T10:00:50 ***"
    first = without(step(1, "1.1", 0), "done with")
    site(
        n1_log=log(first, lines, step(20, "2.0", 60)),
        n2_log=log(batch(1, 1, 50.1), signal),
    )
    assert site.findings() == expected


@pytest.mark.parametrize("requeued, expected", [(21.5, SUSPECTED), (40, PROVEN)])
def test_a_launch_that_failed_proves_no_clash(site, requeued, expected):
    second = row(2, 20, requeued, state="REQUEUED")
    lines = log(FIRST, SECOND, f"{requeued} Requeuing JobId=2", done(60, 1))
    found = site(slurmctld_log=lines, sacct_txt=sacct(second)).findings()
    assert found == expected


@pytest.mark.parametrize(
    "state, lines, confidence",
    [
        ("COMPLETED", "", "proven"),
        ("CANCELLED by 0", "", "suspected"),
        ("REQUEUED", "", "suspected"),
        ("PREEMPTED", "", "suspected"),
        ("NODE_FAIL", "", "suspected"),
        ("TIMEOUT", "", "proven"),
        ("CANCELLED by 0", start(1, 1) + cancel(60, 1), "proven"),
    ],
)
def test_a_row_that_the_controller_closed_does_not_show_the_job_alive(
    site, state, lines, confidence
):
    site(slurm_conf=CONF, sacct_txt=sacct(row(1, 1, 60, gpus=2, state=state), row(2, 20, 40)))
    if lines:
        site(slurmctld_log=log(lines))
    assert site.findings() == [("gpu-overcommit", ["2", "1"], confidence)]


def step(seconds, step_id, gone):
    job = step_id.split(".")[0]
    return (
        f"{seconds} launch task StepId={step_id} request from UID:1000\n"
        f"{seconds} [{step_id}] gres_job_state gres:gpu(1) type:(null)(0) job:{job} flags:\n"
        f"{seconds} [{step_id}] gres_bit_alloc[0]:0 of 2\n{gone} [{step_id}] done with step\n"
    )


@pytest.mark.parametrize(
    "first, expected",
    [
        (step(1, "1.1", 9) + step(30, "1.2", 50), PROVEN),
        (step(1, "1.2", 9) + step(30, "1.1", 50), []),
        (
            step(1, "1.1", 9)
            + step(30, "1.2", 50)
            + "8 [1.1] error: *** STEP 1.1 ON n1 CANCELLED DUE TO PREEMPTION",
            [],
        ),
        (step(1, "1.0", 23), PROVEN),
        (
            step(1, "1.0", 23) + "22.9 [1.0] error: Failed to send MESSAGE_TASK_EXIT: refused",
            SUSPECTED,
        ),
    ],
)
def test_steps_show_a_job_alive_only_within_one_run(site, first, expected):
    assert site(n1_log=log(first, step(20, "2.0", 28))).findings() == expected


@pytest.mark.parametrize("polled, confidence", [(15, "proven"), (30, "suspected")])
def test_a_job_that_waits_after_its_start_shows_that_state_was_lost(site, polled, confidence):
    waiting = show_job(2, 900, "", JobState="PENDING", NodeList="(null)")
    site(slurm_conf=CONF, sacct_txt=sacct(row(1, 1, 60, gpus=2), row(2, 20, 40)))
    assert site(poll_txt=poll(polled, waiting)).findings() == [
        ("gpu-overcommit", ["2", "1"], confidence)
    ]


@pytest.mark.parametrize("submitted, expected", [(1, SUSPECTED), (3, PROVEN)])
def test_the_end_of_a_new_job_with_the_same_id_is_not_the_holders(site, submitted, expected):
    submit = f"30 _slurm_rpc_submit_batch_job: JobId={submitted} InitPrio=1 usec=1"
    site(slurmctld_log=log(FIRST, SECOND, submit, done(60, 1), done(60, 2)))
    assert site.findings() == expected


@pytest.mark.parametrize(
    "listed, expected",
    [
        ("", PROVEN),
        ("live_jobs=1,9 ", PROVEN),
        ("live_jobs=9 ", SUSPECTED),
        ("live_jobs=none ", SUSPECTED),
    ],
)
def test_a_late_epilog_does_not_show_a_job_alive(site, listed, expected):
    lines = [
        "assign job=1 gpu=n1/0 ",
        f"assign job=2 gpu=n1/0 {listed}",
        "end job=1 ",
        "end job=2 ",
    ]
    site(
        hook_log="".join(
            f"{at(30 * i)} {line}slurm_node=n1 host=n1\n" for i, line in enumerate(lines)
        )
    )
    assert site.findings() == expected


@pytest.mark.parametrize("memory, leaks", [(1024, True), (0, False)])
def test_an_idle_node_may_have_a_suspended_job_where_memory_is_not_allocated(site, memory, leaks):
    node = "NodeName=n1 CPUTot=16 Gres=gpu:2 GresUsed=gpu:a100:1(IDX:0) AllocMem={} State={}\n"
    idle = node.format(0, "IDLE")
    site(nodes_txt=poll(1, node.format(memory, "MIXED")) + poll(10, idle) + poll(60, idle))
    assert site.findings() == ([("leaked-lease", [], "proven")] if leaks else [])


@pytest.mark.parametrize("end, clashes", [(28, True), (900, False)])
def test_an_end_in_the_future_is_a_forecast(site, end, clashes):
    both_gpus = "cpu=1,gres/gpu=2,node=1"
    exiting = show_job(1, 1, "", JobState="COMPLETING", EndTime=local(end), AllocTRES=both_gpus)
    site(slurm_conf=CONF, poll_txt=poll(30, exiting, show_job(2, 20)))
    assert bool(site.findings()) == clashes


@pytest.mark.parametrize(
    "line, expected",
    [
        ("10 error: Registered PENDING JobId=1 StepId=1.batch on node n1", []),
        ("10 _job_complete: JobId=1 cancelled by interactive user", []),
        ("10 Recovered JobId=1 Assoc=4", PROVEN),
    ],
)
def test_the_end_of_a_run_that_the_controller_forgot_is_not_that_of_its_next(site, line, expected):
    site(slurmctld_log=log(FIRST, line, SECOND, done(60, 1), done(60, 2)))
    assert site.findings() == expected


@pytest.mark.parametrize("script_gone, expected", [(10, []), (60, PROVEN)])
def test_a_job_is_over_on_all_its_nodes_with_its_script(site, script_gone, expected):
    site(
        slurmctld_log=log(start(1, 1, "n[1-2]", "0", "0"), SECOND, cancel(60, 1), done(70, 2)),
        n1_log=log(step(1, "1.0", 9), batch(2, 20, 70)),
        n2_log=log(batch(1, 1, script_gone)),
    )
    assert site.findings() == expected


def test_the_row_after_a_resize_is_no_new_run_whatever_its_nodes(site):
    rows = [
        row(1, 1, 10, nodes="n[1-2]", gpus=2, state="RESIZING"),
        row(1, 10, 60, nodes="n[2-3]", gpus=2),
    ]
    site(slurmctld_log=log(start(1, 1, "n[1-2]", "0", "0"), SECOND, done(60, 1), done(60, 2)))
    assert site(sacct_txt=sacct(*rows)).findings() == []
    assert site.ask("check")["totals"]["runs"] == 2
