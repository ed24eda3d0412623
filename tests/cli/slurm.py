"""Writes small Slurm files. Times are seconds into the scene, which begins at 10:00 UTC."""

from harness import SHARED, ask, at

INCIDENTS = SHARED / "incidents/slurm"
EPOCH = 1772359200

CONF = """\
ClusterName=test
SelectTypeParameters=CR_Core_Memory
KillWait=30
NodeName=n[1-2] CPUs=16 RealMemory=65536 Gres=gpu:a100:2 Features=fast
PartitionName=gpu Nodes=ALL
"""


def local(seconds):
    return at(seconds)[:19]


def log(*scenes, prefix=lambda seconds: f"[{at(seconds)[:-1]}] "):
    """A daemon's log from lines of `SECONDS message`, put in time order."""
    lines = [line.strip().split(" ", 1) for s in scenes for line in s.splitlines() if line.strip()]
    lines.sort(key=lambda line: float(line[0]))
    return "".join(prefix(float(seconds)) + message + "\n" for seconds, message in lines)


def start(seconds, job, nodes="n1", *indexes, kind="gpu", count=1):
    """The controller's lines for a start; with indexes for each node, under DebugFlags=Gres."""
    raw = str(job).rstrip(")").split("(")[-1]
    lines = [f"gres_job_state gres:{kind}(1) type:(null)(0) job:{raw} flags:"] if indexes else []
    for place, listed in enumerate(indexes):
        lines += [f"  gres_cnt_node_alloc[{place}]:{count}"]
        lines += [f"  gres_bit_alloc[{place}]:{listed} of 2"]
    lines += [f"sched: Allocate JobId={job} NodeList={nodes} #CPUs=1 Partition=gpu"]
    return "".join(f"{seconds} {line}\n" for line in lines)


def done(seconds, job):
    return f"{seconds} _job_complete: JobId={job} done\n"


def cancel(seconds, job):
    return f"{seconds} _slurm_rpc_kill_job: REQUEST_KILL_JOB JobId={job} uid 1000\n"


def down(seconds, until, node="n1"):
    return (
        f"{seconds} update_node: node {node} state set to DOWN\n"
        f"{until} update_node: node {node} state set to IDLE\n"
    )


def batch(job, launched, gone=None):
    """slurmd's lines for a batch script."""
    end = "" if gone is None else f"{gone} [{job}.batch] done with job\n"
    return f"{launched} Launching batch job {job} for UID 1000\n{end}"


def row(job, begin, end, gpus=1, nodes="n1", state="COMPLETED", time=local, **more):
    first, _, last = nodes.partition("[")[2].rstrip("]").partition("-")
    tres = f"cpu=1,gres/gpu={gpus},node={int(last) - int(first) + 1 if last else 1}"
    return {
        "JobID": str(job),
        "State": state,
        "Submit": time(0),
        "Start": time(begin),
        "End": "Unknown" if end is None else time(end),
        "NodeList": nodes,
        "ReqTRES": tres,
        "AllocTRES": tres,
    } | more


def sacct(*rows, delimiter="|", tail=""):
    lines = [rows[0].keys(), *(entry.values() for entry in rows)]
    return "".join(delimiter.join(line) + tail + "\n" for line in lines)


def show_job(job, begin, gres="gpu:a100:1(IDX:0)", **changes):
    """One job as `scontrol -d -o show job` of 23.02 and later prints it."""
    pairs = {
        "JobId": job,
        "JobName": "train",
        "UserId": "user1(1000)",
        "QOS": "normal",
        "JobState": "RUNNING",
        "Restarts": 0,
        "SubmitTime": local(0),
        "StartTime": local(begin),
        "EndTime": local(9000),
        "Partition": "gpu",
        "ReqNodeList": "(null)",
        "NodeList": "n1",
        "ReqTRES": "cpu=1,mem=1G,node=1",
        "AllocTRES": "cpu=1,mem=1G,node=1",
        "Nodes": changes.get("NodeList", "n1"),
        "GRES": gres,
        "MinCPUsNode": 1,
        "Features": "(null)",
        "OverSubscribe": "OK",
        "TresPerNode": "gres/gpu:1",
    } | changes
    return " ".join(f"{key}={value}" for key, value in pairs.items()) + "\n"


def poll(seconds, *entries):
    return f"# leasetrace poll {at(seconds)}\n" + "".join(entries)


class Site:
    """A folder of files. In a keyword, the last `_` stands for the dot of the file's name."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, **files):
        for name, text in files.items():
            (self.folder / ".".join(name.rsplit("_", 1))).write_text(text)
        return self

    def ask(self, command, *options):
        return ask(command, "--tz", "UTC", "--strict", *options, self.folder)

    def findings(self):
        found = self.ask("check")["findings"]
        return [(f["check"], f["jobs"], f["confidence"]) for f in found]

    def cause(self):
        (finding,) = self.ask("check")["findings"]
        return finding["cause"]

    def holds(self, *options):
        holds = self.ask("timeline", *options)["holds"]
        return [(h["job"], h["node"], h["gpu"], h["start"], h["end"]) for h in holds]
