"""Advisories, each beside an innocent look-alike; and the impact of findings."""

import json

import pytest
from harness import ask, at, native, run
from slurm import CONF, Site, batch, done, log, row, sacct, start

SAFE = (
    CONF
    + "TaskPlugin=task/cgroup\nProctrackType=proctrack/cgroup\n"
    + "AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageTRES=gres/gpu\n"
)
JOBS = start(0, 7, "n1", "0") + done(100, 7)


def check(folder, **files):
    folder.mkdir()
    return Site(folder)(**{"slurm_conf": SAFE, "slurmctld_log": log(JOBS)} | files).ask("check")


def controller(line):
    return {"slurmctld_log": log(JOBS, f"50 {line}")}


def node(line):
    return {"slurmd-n1_log": log(batch(7, 0, 100), f"50 {line}")}


def conf(old, new):
    return {"slurm_conf": SAFE.replace(old, new) if old else SAFE + new}


def kernel(line):
    return {"kern_log": f"{at(50)} n1 kernel: {line}\n"}


def qos(preempt):
    table = f"Name|Priority|Preempt|PreemptMode\nlow|1||cluster\nhigh|9|{preempt}|cluster\n"
    return conf("", "PreemptType=preempt/qos\nPreemptMode=REQUEUE\n") | {"qos_psv": table}


def tiers(tier, mode):
    more = f"PreemptType=preempt/partition_prio\nPreemptMode={mode}\n"
    return conf("", f"{more}PartitionName=top Nodes=ALL PriorityTier={tier}\n")


def second_name(host):
    return conf("", f"NodeName=twin NodeHostname={host} CPUs=16 Gres=gpu:a100:2\n")


INVALID = "error: Setting node n1 state to INVAL with reason:gres/{} count reported lower than x"
ALARMS = [
    (
        "gres-underflow",
        controller("error: gres/gpu: job 7 dealloc node n1 type a100 gres count underflow (0 1)"),
        controller("error: gres/nic: job 7 dealloc node n1 gres count underflow (0 1)"),
    ),
    ("gres-count-lower", controller(INVALID.format("gpu")), controller(INVALID.format("nic"))),
    (
        "unkillable-step",
        node(
            "[7.batch] error: *** JOB 7 STEPD TERMINATED ON n1 DUE TO JOB NOT ENDING WITH SIGNALS"
        ),
        node("[7.batch] error: *** JOB 7 ON n1 CANCELLED AT 2026-03-01T10:00:50 ***"),
    ),
    (
        "epilog-failed",
        controller("error: job_epilog_complete: JobId=7 Node=n1 epilog error, draining the node"),
        node("epilog for job 7 ran for 20 seconds"),
    ),
    (
        "epilog-failed",
        node("error: [job 7] epilog failed status=1:0"),
        node("error: [job 7] prolog failed status=1:0"),
    ),
    (
        "xid-error",
        kernel("NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus."),
        kernel("NVRM: loading NVIDIA UNIX x86_64 Kernel Module"),
    ),
]
OTHERS = [
    (
        "two-primaries",
        controller("fatal: Two slurmctld daemons are running as primary. Shutting down"),
        controller("error: ControlMachine a not responding, BackupController1 b taking over"),
    ),
    ("memory-not-reserved", conf("CR_Core_Memory", "CR_Core"), conf("CR_Core", "CR_CPU")),
    ("two-node-names", second_name("n1"), second_name("elsewhere")),
    ("devices-not-confined", conf("task/cgroup", "task/none"), conf("=task/", "=task/affinity,")),
    (
        "devices-not-confined",
        {"cgroup_conf": "ConstrainCores=yes\n"},
        {"cgroup_conf": "ConstrainDevices=yes\n"},
    ),
    (
        "proctrack-loses-processes",
        conf("proctrack/cgroup", "proctrack/linuxproc"),
        conf("", "#ProctrackType=proctrack/linuxproc\n"),
    ),
    ("preemption-impossible", qos(""), qos("low")),
    ("preemption-impossible", tiers(1, "REQUEUE"), tiers(9, "REQUEUE")),
    ("preemption-impossible", tiers(9, "SUSPEND,GANG"), tiers(9, "CANCEL")),
    (
        "gpus-not-accounted",
        conf("TRES=gres/gpu", "TRES=license/x"),
        conf("AccountingStorageTRES=gres/gpu", "Include more.conf"),
    ),
]


@pytest.mark.parametrize(("kind", "guilty", "innocent"), ALARMS + OTHERS)
def test_an_advisory_and_its_look_alike(tmp_path, kind, guilty, innocent):
    (advisory,) = check(tmp_path / "guilty", **guilty)["advisories"]
    assert (advisory["kind"], advisory["count"]) == (kind, 1)
    assert advisory["evidence"][0]["text"]
    if (kind, guilty, innocent) in ALARMS:
        assert (advisory["nodes"], advisory["jobs"], advisory["start"]) == (["n1"], ["7"], at(50))
    assert check(tmp_path / "innocent", **innocent)["advisories"] == []


def test_an_alarm_leaves_the_verdict_alone():
    scene = "0 gpu gpu=g\n1 assign job=a gpu=g\n1 lease job=a gpu=g expires=60\n"
    plain, alarmed = (
        ask("check", "-", stdin=native(scene + more)) for more in ("", "900 note advisory=odd")
    )
    assert [advisory["kind"] for advisory in alarmed["advisories"]] == ["odd"]
    assert (plain["verdict"], plain["findings"]) == (alarmed["verdict"], alarmed["findings"])


def test_thin_logs_begin_with_advisories_and_list_two_gaps(tmp_path):
    lines = [f"{n} error: gres/gpu: job 7 node n1 gres count underflow" for n in range(1, 65)]
    Site(tmp_path)(slurmctld_log=log(start(0, 7), done(100, 7), *lines))
    short, full = (run("check", *more, tmp_path, status=3).stdout for more in ([], ["--all"]))
    assert "advisory gres-underflow  64 times" in short
    assert short.count("not-checked") <= 2 < full.count("not-checked")


def test_a_listing_of_partitions_is_not_taken_for_the_clusters_settings(tmp_path):
    listing = "PartitionName=gpu\n   Nodes=n[1-2]\n   TotalCPUs=32 SelectTypeParameters=NONE\n"
    assert (
        check(tmp_path / "a", partitions_txt=listing, sacct_psv=sacct(row(7, 0, 100)))["advisories"]
        == []
    )


CLASHES = native("""
    0 gpu gpu=g0,g1
    0 submit job=a user=ann
    0 submit job=b user=bob
    0 submit job=c user=cy
    0 assign job=a gpu=g0,g1
    0 assign job=b gpu=g0
    3600 end job=b
    7200 assign job=c gpu=g1
    9000 end job=c
    9000 end job=a
""")


def test_findings_name_their_users_and_hours():
    result = ask("check", "-", stdin=CLASHES)
    assert [(sorted(found["users"]), found["gpu_hours"]) for found in result["findings"]] == [
        (["ann", "bob"], 1),
        (["ann", "cy"], 0.5),
    ]
    assert result["impact"]["gpu_hours"] == 1.5
    assert result["impact"]["users"][0] == {"user": "ann", "findings": 2, "gpu_hours": 1.5}
    assert "1.50 GPU hours spoiled; 3 users hit" in run("check", "-", stdin=CLASHES).stdout
    assert ask("timeline", "-", stdin=CLASHES)["holds"][0]["user"] == "ann"
    assert "a (ann)" in run("state", "--at", at(10), "-", stdin=CLASHES).stdout


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (["--user", "cy"], [2]),
        (["--since", "11:30"], [2]),
        (["--until", at(10)], [1]),
        (["--user", "bob", "--since", at(4000)], []),
    ],
)
def test_a_selection_narrows_the_findings_and_the_verdict(tmp_path, options, ids):
    result = ask("check", *options, "-", stdin=CLASHES)
    assert [found["id"] for found in result["findings"]] == ids
    assert (result["verdict"] == "faulty") == bool(ids)
    for more in [], ["--anonymize"]:
        receipt = ask("report", *more, *options, "-o", tmp_path / "r.html", "-", stdin=CLASHES)
        assert receipt["findings"] == len(ids)


@pytest.mark.parametrize(("restart", "occasions"), [("", 0), ("5 restart", 1)])
def test_a_baseline_says_whether_a_gone_finding_was_put_to_the_test(tmp_path, restart, occasions):
    earlier = {"key": "0" * 12, "check": "double-allocation", "cause": "controller-restart"}
    (tmp_path / "known.json").write_text(json.dumps({"findings": [earlier]}))
    scene = native(f"0 gpu gpu=g\n1 assign job=a gpu=g\n{restart}\n9 end job=a")
    words = "check", "--baseline", tmp_path / "known.json", "-"
    (gone,) = ask(*words, stdin=scene)["baseline"]["gone_by_cause"]
    assert (gone["gone"], gone["occasions"]) == (1, occasions)
    assert ("untested" in run(*words, stdin=scene).stdout) == (not occasions)
