"""`waits` on what Slurm, PBS and HTCondor write."""

import shutil

import pytest
from harness import CORPUS, ask, at, run
from slurm import CONF, Site, local, log, poll, row, sacct, show_job, start

TRUTH = {
    "waits-resources": {
        "3": "cpus",
        "4": "memory",
        "6": "qos-limit",
        "8": "dependency",
        "12": "fragmentation",
        "13": "drained-node",
        "14": "reservation",
        "15": "hold",
        "17": "gpus-busy",
        "18": "backfill",
    },
    "waits-no-preemption": dict.fromkeys("5678", "not-preempted"),
}


def reasons(*args):
    return {wait["job"]: wait["reason"] for wait in ask("waits", "--tz", "UTC", *args)["waits"]}


@pytest.mark.parametrize("case", TRUTH)
def test_a_real_slurm(case):
    assert TRUTH[case].items() <= reasons(CORPUS / "slurm-current" / case / "logs").items()


@pytest.mark.parametrize("case", TRUTH)
@pytest.mark.parametrize(
    "files",
    [
        "sacct.psv",
        "sacct.psv slurm.conf",
        "sacct.psv slurm.conf slurmctld* sacctmgr-qos*",
        "slurmctld* slurm.conf",
        "scontrol-job* slurm.conf",
        "jobcomp.txt slurm.conf",
    ],
)
def test_fewer_logs_give_the_true_reason_or_none(tmp_path, case, files):
    for pattern in files.split():
        for path in (CORPUS / "slurm-current" / case / "logs").glob(pattern):
            shutil.copy(path, tmp_path)
    found = reasons(tmp_path)
    wrong = {j: found[j] for j, true in TRUTH[case].items() if found[j] not in (true, "unknown")}
    assert not wrong


def test_a_real_day_is_mostly_explained():
    found = ask("waits", CORPUS / "slurm-current/day-gres/logs")["reasons"]
    hours = {reason: total["waited_hours"] for reason, total in found.items()}
    assert hours["unexplained"] < sum(hours.values()) / 10


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def pending(reason):
    return show_job(7, 0, JobState="PENDING", Reason=reason, NodeList="", Nodes="", GRES="")


def told(site, job="7"):
    (wait,) = site.ask("waits", "--job", job)["waits"]
    return [(span["reason"], span["end"]) for span in wait["spans"]]


@pytest.mark.parametrize(
    ("word", "reason"),
    [
        ("QOSMaxGRESPerUser", "qos-limit"),
        ("MaxGRESPerAccount", "qos-limit"),
        ("AssocGrpGRES", "association-limit"),
        ("JobArrayTaskLimit", "array-limit"),
        ("Licenses", "quota"),
        ("DependencyNeverSatisfied", "dependency"),
        ("JobHeldAdmin", "hold"),
        ("launch_failed_requeued_held", "hold"),
        ("BeginTime", "begin-time"),
        ("PartitionDown", "partition-down"),
        ("BadConstraints", "no-such-gpu"),
        ("ReqNodeNotAvail,_Reserved_for_maintenance", "reservation"),
        ("ReqNodeNotAvail,_UnavailableNodes:n1", "drained-node"),
        ("Resources", "unknown"),
        ("SomethingNew", "unknown"),
    ],
)
def test_slurms_own_words(site, word, reason):
    site(slurm_conf=CONF, jobs_poll=poll(10, pending(word)) + poll(100, pending(word)))
    assert told(site) == [(reason, at(100))]


def test_accounting_shows_when_a_job_became_eligible(site):
    late = row(7, 300, 400, Eligible=local(100), Reason="None", SubmitLine="sbatch -d afterok:6 x")
    site(slurm_conf=CONF, sacct_psv=sacct(late))
    assert told(site) == [("dependency", at(100)), ("unknown", at(300))]


def test_the_limits_of_an_association(site):
    rows = row(6, 0, 300, User="ann"), row(7, 300, 400, User="ann")
    limits = "Account|User|GrpTRES|MaxJobs\nlab|||\nlab|ann|gres/gpu=1|\n"
    site(slurm_conf=CONF, sacct_psv=sacct(*rows), assoc_psv=limits)
    assert told(site) == [("unknown", at(300))]
    site(slurm_conf=CONF + "AccountingStorageEnforce=limits\n")
    assert told(site) == [("association-limit", at(300))]


def test_a_partition_of_a_node_set(site):
    conf = CONF + "NodeSet=first Nodes=n1\nPartitionName=small Nodes=first\n"
    rows = row(6, 0, 300, gpus=2, Partition="gpu"), row(7, 300, 400, Partition="small")
    assert told(site(slurm_conf=conf, sacct_psv=sacct(*rows))) == [("gpus-busy", at(300))]


def test_squeue_gives_reasons_to_the_jobs_of_a_log(site):
    head = "JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)\n"
    line = "    7 gpu my job ann PD 0:00 1 (ReqNodeNotAvail, Reserved for maintenance)\n"
    submit = "0 _slurm_rpc_submit_batch_job: JobId=7 InitPrio=5 usec=1\n"
    site(slurmctld_log=log(submit, start(90, 7)), squeue_poll=poll(10, head, line))
    assert told(site) == [("reservation", at(90))]


def test_polls_of_squeue_alone():
    found = reasons(CORPUS / "slurm-current/waits-resources/logs/squeue.poll.gz")
    assert [found[job] for job in ("3", "6", "8", "15")] == [
        "unknown",
        "qos-limit",
        "dependency",
        "hold",
    ]


def test_an_anonymized_report_hides_accounts_and_reservations():
    logs = CORPUS / "slurm-current/waits-resources/logs"
    page = run("report", "--anonymize", "--as", "markdown", "-o", "-", logs, status=0).stdout
    assert not any(word in page for word in ("research", "course", "user3"))


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ("job_state = H", "hold"),
        ("job_state = H\n    depend = afterok:6.pbs", "dependency"),
        ("job_state = W", "begin-time"),
        ("job_state = Q\n    comment = Not Running: Queue not started.", "partition-down"),
        ("job_state = Q\n    comment = Not Running: Insufficient amount of resource", "unknown"),
    ],
)
def test_pbs(site, attributes, reason):
    times = "ctime = Sun Mar  1 10:00:00 2026\n    mtime = Sun Mar  1 10:00:00 2026"
    job = f"Job Id: 7.pbs\n    Resource_List.ngpus = 1\n    {times}\n    {attributes}\n\n"
    other = "Job Id: 8.pbs\n    job_state = Q\n    ctime = Sun Mar  1 10:01:00 2026\n\n"
    assert told(site(qstat_poll=poll(100, job, other)), "7.pbs") == [(reason, at(60))]


def test_a_hold_in_htcondor(site):
    events = [
        "000 (007.000.000) 2026-03-01 10:00:00 Job submitted from host: <10.0.0.1:9618>",
        "012 (007.000.000) 2026-03-01 10:00:00 Job was held.\n\tby user\n\tCode 1 Subcode 0",
        "013 (007.000.000) 2026-03-01 10:05:00 Job was released.\n\tby user",
        "009 (007.000.000) 2026-03-01 10:06:00 Job was aborted.\n\tby user",
    ]
    site(job_log="".join(event + "\n...\n" for event in events))
    assert told(site, "7.0") == [("hold", at(300)), ("unknown", at(360))]
