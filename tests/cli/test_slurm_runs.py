"""Reconciling Slurm's sources: each planted fault has an innocent look-alike beside it."""

import pytest
from harness import at, coverage, run
from slurm import (
    CONF,
    Site,
    batch,
    cancel,
    done,
    down,
    local,
    log,
    poll,
    row,
    sacct,
    show_job,
    start,
)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def clash(confidence, check="double-allocation", jobs=("2", "1")):
    return [(check, list(jobs), confidence)]


FIRST, SECOND = start(1, 1, "n1", "0"), start(20, 2, "n1", "0") + done(60, 2)


def test_a_job_that_outlives_down_and_resume(site):
    site(slurmctld_log=log(FIRST, cancel(10, 1), down(15, 16), SECOND))
    assert site.findings() == clash("suspected")
    site(n1_log=log(batch(1, 1, 35), batch(2, 20, 60)))
    assert (site.findings(), site.cause()) == (clash("proven"), "node-resumed-while-exiting")
    site(n1_log=log(batch(1, 1, 18), batch(2, 20, 60)))
    assert site.findings() == []


def test_an_ordinary_cancel_raises_no_suspicion_but_limits_the_coverage(site):
    report = site(slurmctld_log=log(FIRST, cancel(19, 1), SECOND)).ask("check")
    assert report["verdict"] == "clean"
    assert "slurmd logs" in coverage(report, "double-allocation")["reason"]


@pytest.mark.parametrize("back, expected", [(16, clash("suspected")), (600, [])])
def test_a_failed_node_is_suspect_only_if_it_cannot_have_rebooted(site, back, expected):
    second = start(back + 2, 2, "n1", "0") + done(back + 40, 2)
    site(slurmctld_log=log(FIRST, "10 Killing JobId=1 on failed node n1", down(10, back), second))
    assert site.findings() == expected


def test_a_kill_request_that_was_only_a_signal(site):
    site(slurmctld_log=log(FIRST, cancel(5, 1), done(40, 1), SECOND))
    assert site.findings() == clash("proven")


def test_what_befalls_the_newcomer_later_is_not_the_cause(site):
    forgotten = """
        10 slurmctld version 23.02.7 started on cluster test
        11 error: gres_job_state_unpack: no plugin configured to unpack data type 1 from job 1.
    """
    site(
        slurmctld_log=log(FIRST, forgotten, start(20, 2, "n1", "0"), cancel(40, 2), done(90, 1)),
        n1_log=log(batch(1, 1, 90), batch(2, 20, 55)),
    )
    assert site.cause() == "controller-restart"


@pytest.mark.parametrize("ahead", [-90, 1.5, 90])
def test_a_nodes_clock_neither_makes_a_clash_nor_hides_one(site, ahead):
    site(slurmctld_log=log(FIRST, cancel(10, 1), SECOND))
    for gone, expected in ((19.9, []), (30, clash("proven"))):
        site(n1_log=log(batch(1, 1 + ahead, gone + ahead), batch(2, 20 + ahead, 60 + ahead)))
        assert site.findings() == expected
    warned = "moved to match" in run("check", "--tz", "UTC", site.folder).stderr
    assert warned == (abs(ahead) > 2)


def test_a_requeued_jobs_only_exit_is_its_second_runs(site):
    failure = "10 requeue job JobId=1 due to failure of node n1\n10 Requeuing JobId=1"
    site(
        slurmctld_log=log(FIRST, failure, SECOND, start(30, 1, "n1", "1"), done(90, 1)),
        n1_log=log(batch(1, 1), batch(2, 20, 60), batch(1, 30, 90)),
    )
    assert site.findings() == []
    site(n1_log=log(batch(1, 1, 50), batch(2, 20, 60), batch(1, 30, 90)))
    assert site.findings() == clash("proven")


@pytest.mark.parametrize("node, expected", [("n1", []), ("n2", clash("proven"))])
def test_a_job_leaves_its_nodes_one_by_one(site, node, expected):
    step = "2 launch task StepId=1.0 request from UID:1000\n40 [1.0] done with job"
    second = start(20, 2, node, "0") + done(60, 2)
    site(
        slurmctld_log=log(start(1, 1, "n[1-2]", "0", "0"), cancel(10, 1), second),
        n1_log=log(batch(1, 1, 11)),
        n2_log=log(step),
    )
    assert site.findings() == expected


def test_cancelling_an_array_ends_its_tasks_and_cancelling_a_task_only_that(site):
    tasks = start(1, "5_0(6)", "n1", "0") + start(1, "5_1(5)", "n1", "1")
    site(slurmctld_log=log(tasks, cancel(9, 5)))
    assert [(h[0], h[4]) for h in site.holds()] == [("5", at(9)), ("6", at(9))]
    site(slurmctld_log=log(tasks, cancel(9, "5_1")))
    assert [(h[0], h[4]) for h in site.holds()] == [("5", at(9)), ("6", None)]
    site(slurmctld_log=log(tasks, cancel(9, "5_[1-3]"), cancel(30, "5_0")))
    assert [(h[0], h[4]) for h in site.holds()] == [("5", at(9)), ("6", at(30))]


def test_a_start_that_waits_for_a_node_to_boot_is_one_run(site):
    site(slurmctld_log=log(FIRST, done(400, 1)), sacct_txt=sacct(row(1, 300, 400)))
    assert site.holds() == [("1", "n1", "0", at(1), at(400))]


def test_a_job_that_gives_up_nodes_is_not_accused(site):
    shrink = "10 Removing failed node n1 from JobId=1"
    site(slurmctld_log=log(start(1, 1, "n[1-2]", "0", "0"), shrink, SECOND, done(90, 1)))
    assert site.findings() == []


@pytest.mark.parametrize(
    "second_start, expected", [(30, []), (20, clash("proven", "gpu-overcommit"))]
)
def test_counts_alone_prove_an_overcommit(site, second_start, expected):
    site(slurm_conf=CONF, sacct_txt=sacct(row(1, 1, 30, gpus=2), row(2, second_start, 60)))
    assert site.findings() == expected
    assert {hold[2] for hold in site.holds()} == {None}


def test_a_row_that_stays_running_may_be_a_lost_job(site):
    site(slurm_conf=CONF, sacct_txt=sacct(row(1, 1, None, gpus=2, state="RUNNING"), row(2, 20, 60)))
    assert site.findings() == clash("suspected", "gpu-overcommit")


def test_an_uneven_split_is_not_guessed(site):
    spread = row(1, 1, 60, gpus=3, nodes="n[1-2]")
    site(slurm_conf=CONF, sacct_txt=sacct(spread, row(2, 20, 60)))
    assert site.findings() == []
    site(sacct_txt=sacct(spread, row(2, 20, 60, gpus=2)))
    assert site.findings() == clash("proven", "gpu-overcommit")


@pytest.mark.parametrize(
    "option, expected",
    [
        ("--gres=gpu:a100:1", clash("proven", "gpu-overcommit")),
        ("--gpus-per-node a100:1", clash("proven", "gpu-overcommit")),
        ("--gpus=2", []),
    ],
)
def test_the_submit_line_can_show_an_even_split(site, option, expected):
    spread = row(1, 1, 60, gpus=2, nodes="n[1-2]", SubmitLine=f"sbatch -N2 {option} train.sh")
    site(slurm_conf=CONF, sacct_txt=sacct(spread, row(2, 20, 60, gpus=2, SubmitLine="sbatch x")))
    assert site.findings() == expected


@pytest.mark.parametrize(
    "allocated, expected",
    [("cpu=1,gres/gpu=1", []), ("cpu=1", [("ineligible-placement", ["1"], "proven")])],
)
def test_an_empty_block_in_a_cut_slurmd_log_does_not_outweigh_accounting(site, allocated, expected):
    block = """
        1 [1.batch] gres_job_state gres:gpu(1) type:a100(2) job:1 flags:
        1 [1.batch]   gres_bit_alloc[0]: of 2
    """
    site(n1_log=log(batch(1, 1), block), sacct_txt=sacct(row(1, 1, 9, AllocTRES=allocated)))
    assert site.findings() == expected


@pytest.mark.parametrize(
    "exit_line, confidence", [("41 [1.batch] done with job", "proven"), ("", "suspected")]
)
def test_a_stop_that_the_node_never_heard_of_may_be_of_a_job_long_gone(site, exit_line, confidence):
    site(
        slurmctld_log=log(FIRST, cancel(40, 1), SECOND),
        n1_log=log(batch(2, 20, 60), exit_line, "200 slurmd version 23.02.7 started"),
    )
    assert site.findings() == clash(confidence)


@pytest.mark.parametrize("conf, confidence", [(CONF, "proven"), (None, "suspected")])
def test_a_list_of_devices_may_lack_a_line(site, conf, confidence):
    device = "0 Gres Name=gpu Type=a100 Count=1 Index=0 File=/dev/nvidia0"
    site(n1_log=log(device, "0 slurmd version 23.02.7 started"))
    if conf:
        assert (
            site(slurm_conf=conf, sacct_txt=sacct(row(1, 1, 60), row(2, 20, 60))).findings() == []
        )
    site(sacct_txt=sacct(row(1, 1, 60), row(2, 20, 60), row(3, 30, 60)))
    assert {found[::2] for found in site.findings()} == {("gpu-overcommit", confidence)}


def test_a_run_larger_than_todays_node_shows_that_the_configuration_changed(site):
    site(
        slurm_conf=CONF,
        sacct_txt=sacct(row(1, 1, 9, gpus=4), row(2, 9, 60, gpus=2), row(3, 20, 60)),
    )
    assert site.findings() == []


def test_polls_carry_an_index_on_only_while_the_job_is_running(site):
    second, before = show_job(2, 20), poll(5, show_job(1, 1))
    site(poll_txt=before + poll(25, show_job(1, 1, ""), second))
    assert site.findings() == clash("proven")
    site(poll_txt=before + poll(25, second))
    assert site.findings() == []


@pytest.mark.parametrize("kind", ["shard", "mps"])
@pytest.mark.parametrize("count, expected", [(2, []), (3, clash("proven"))])
def test_shares_are_held_against_gres_conf(site, kind, count, expected):
    shares = start(1, 1, "n1", "0", kind=kind, count=2) + start(
        20, 2, "n1", "0", kind=kind, count=count
    )
    site(
        slurmctld_log=log(shares, done(60, 1), done(60, 2)),
        gres_conf=f"NodeName=n1 Name=gpu File=/dev/nvidia[0-1]\nNodeName=n1 Name={kind} Count=8\n",
    )
    assert site.findings() == expected


@pytest.mark.parametrize(
    "files, confined, expected",
    [
        ("[0-1]", "yes", clash("proven")),
        ("[0,2]", "yes", clash("proven")),
        ("[2-3]", "yes", []),
        ("[2-3]", "no", clash("suspected")),
        (None, "yes", clash("suspected")),
    ],
)
def test_two_names_on_one_host_clash_only_on_the_same_devices(site, files, confined, expected):
    site(
        slurmctld_log=log(FIRST, start(20, 2, "n2", "0"), done(60, 1), done(60, 2)),
        slurm_conf=CONF.replace("CPUs=", "NodeHostname=n1 CPUs=") + "TaskPlugin=task/cgroup\n",
        cgroup_conf=f"ConstrainDevices={confined}\n",
    )
    if files:
        line = "NodeName={} Name=gpu File=/dev/nvidia{}\n"
        site(gres_conf=line.format("n1", "[0-1]") + line.format("n2", files))
    assert site.findings() == expected


@pytest.mark.parametrize(
    "memory, expected", [("40G", clash("proven", "memory-overcommit")), ("32G", []), ("64G", [])]
)
def test_memory_under_cr_core(site, memory, expected):
    """All of a node's memory is what a job that names none is recorded as asking for."""
    rows = [
        row(job, job * 10, 60, ReqTRES=f"cpu=1,gres/gpu=1,mem={memory},node=1") for job in (1, 2)
    ]
    site(slurm_conf=CONF.replace("CR_Core_Memory", "CR_Core"), sacct_txt=sacct(*rows))
    assert site.findings() == expected
    if expected:
        assert "set CR_Core_Memory" in run("check", "--tz", "UTC", site.folder).stdout


@pytest.mark.parametrize(
    "state, expected", [("IDLE", [("leaked-lease", [], "proven")]), ("MIXED", [])]
)
def test_a_gpu_in_use_on_an_idle_node_has_leaked(site, state, expected):
    node = f"NodeName=n1 CPUTot=16 Gres=gpu:2 GresUsed=gpu:(null):1(IDX:0) State={state}\n"
    assert site(nodes_txt=poll(1, node) + poll(60, node)).findings() == expected


def test_a_start_on_a_drained_node_is_suspected_only_if_both_ends_are_logged(site):
    drain = "5 update_node: node n1 state set to DRAINED"
    assert site(slurmctld_log=log(drain, SECOND)).findings() == []
    site(slurmctld_log=log(drain, SECOND, "90 update_node: node n1 state set to IDLE"))
    assert site.findings() == [("ineligible-placement", ["2"], "suspected")]


def test_a_suspended_job_keeps_its_gpu(site):
    suspended = show_job(1, 1, JobState="SUSPENDED", SuspendTime=local(10))
    assert site(poll_txt=poll(25, suspended, show_job(2, 20))).findings() == clash("proven")
    events = run("sql", "--tz", "UTC", "SELECT time, event FROM events", site.folder).stdout
    assert f"{at(10)}  suspend" in events
