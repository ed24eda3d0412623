"""examples/slurm/leasetrace-hook: run directly, and with LEASETRACE_LAB=1 on a real Slurm."""

import csv
import os
import subprocess
from datetime import datetime

import pytest
from harness import ROOT, SHARED, ask, summary

HOOK = ROOT / "examples/slurm/leasetrace-hook"
LAB = SHARED / "labs/slurm"


def call(folder, context, job, gpus=None, node="n1", log="hook.log"):
    env = {
        "SLURM_SCRIPT_CONTEXT": f"{context}_slurmd",
        "SLURM_JOB_ID": job,
        "SLURMD_NODENAME": node,
        "SLURM_CONF": str(folder / "slurm.conf"),
        "LEASETRACE_HOOK_LOG": str(folder / log),
    }
    return subprocess.run(
        [HOOK], env=env | ({"SLURM_JOB_GPUS": gpus} if gpus else {}), capture_output=True
    )


@pytest.mark.parametrize("options", [(), ("--format", "native")])
def test_its_lines_give_the_holds_and_are_a_native_log(tmp_path, options):
    call(tmp_path, "prolog", "7", "0,2")
    call(tmp_path, "prolog", "8")
    call(tmp_path, "epilog", "7", "0,2")
    holds = ask("timeline", "--strict", *options, tmp_path / "hook.log")["holds"]
    assert [(h["job"], h["node"], h["gpu"]) for h in holds if h["gpu"]] == [
        ("7", "n1", "0"),
        ("7", "n1", "2"),
    ]
    assert all(hold["end"] for hold in holds if hold["gpu"])


def test_it_never_fails_the_job(tmp_path):
    done = call(tmp_path, "prolog", "7", "0", log="no-such-folder/hook.log")
    assert done.returncode == 0 and b"no-such-folder" in done.stderr


SCENARIO = """
base_conf default
cat > /etc/slurm/leasetrace-hook <<'END_OF_HOOK'
{hook}END_OF_HOOK
chmod 755 /etc/slurm/leasetrace-hook
setconf Prolog=/etc/slurm/leasetrace-hook Epilog=/etc/slurm/leasetrace-hook
setconf PrologFlags=Alloc KillWait=120
boot
sub user1 shard-a --gres=shard:2 train.sh 9
sub user2 shard-b --gres=shard:1 train.sh 9
sub user1 uneven -w gpu02,gpu03 --gpus=3 -N2 ddp.sh 6
sub user3 cpu-only -w gpu03 train.sh 4
sub user2 array -w gpu02 --array=0-4 --gres=gpu:1 train.sh 3
sub user2 requeued -w gpu03 --gres=gpu:1 train.sh 10; r=$J
sub user1 slow-exit -w gpu01 --gres=gpu:4 train.sh 300 0 35; c=$J
running $c $r
sub user2 newcomer -w gpu01 --gres=gpu:2 train.sh 5
sleep 3; adm scontrol requeue $r; cancel user1 $c; sleep 3
adm scontrol update NodeName=gpu01 State=DOWN Reason=stuck
sleep 1
adm scontrol update NodeName=gpu01 State=RESUME
drained; quiet; sleep 12
mkdir $OUT/hook; cp $L/leasetrace-*.log $OUT/hook
"""


def milliseconds(text):
    return datetime.fromisoformat(text).timestamp() * 1000


def table(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


@pytest.mark.skipif(
    not os.environ.get("LEASETRACE_LAB") or not LAB.is_dir(),
    reason="starts a real Slurm, as root: set LEASETRACE_LAB=1",
)
def test_on_a_real_slurm_its_log_alone_gives_the_true_holds(tmp_path):
    scenario, out = tmp_path / "scenario.sh", tmp_path / "out"
    scenario.write_text(SCENARIO.format(hook=HOOK.read_text()))
    subprocess.run([LAB / "lab.sh", scenario, out], check=True)
    subprocess.run([LAB / "derive.py", out], check=True)
    truth = sorted(
        (t["job_id"], t["host"], t["gpu"], int(t["start_ms"]), int(t["end_ms"]))
        for t in table(out / "leases.tsv")
    )
    clashes = sorted(
        ("double-allocation", [t["second_job"], t["first_job"]], t["gpu"], "proven")
        for t in table(out / "overlaps.tsv")
    )
    assert len(truth) == 18 and len(clashes) == 2

    others = [out / name for name in ("slurmctld.log", "sacct.psv", "slurm.conf", "gres.conf")]
    for inputs in ([out / "hook"], [out / "hook", *others]):
        holds = sorted(
            (h["job"], h["node"], h["gpu"], milliseconds(h["start"]), milliseconds(h["end"]))
            for h in ask("timeline", "--tz", "UTC", *inputs)["holds"]
            if h["gpu"]
        )
        assert [hold[:3] for hold in holds] == [true[:3] for true in truth]
        for hold, true in zip(holds, truth, strict=True):
            assert hold[3] == pytest.approx(true[3], abs=2000), hold
            # Slurm runs the Epilog of a job that was slow to exit up to 10 s late.
            slow = hold[0] == clashes[0][1][1]
            assert 0 <= hold[4] - true[4] <= (11000 if slow else 2000), hold
        assert sorted(summary(ask("check", "--tz", "UTC", *inputs))) == clashes
