"""Writes small HTCondor files. Times are seconds into a scene, as in harness.at."""

import json
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

from batch import epoch, local
from harness import ask

A, B, C = "GPU-0000000a", "GPU-0000000b", "GPU-0000000c"
ISO, LEGACY = "%Y-%m-%d %H:%M:%S", "%m/%d %H:%M:%S"
SCHEDD = "<192.0.2.1:9618?alias=ap.test&sock=schedd_1>"


@dataclass
class Run:
    """One run, as each of HTCondor's files would tell it. `ad` has further attributes."""

    job: str
    start: int
    end: int | None
    gpus: tuple = (A,)
    slot: str = "slot1_1@ep1.test"
    usage: float | None = 0.8
    reported: bool = True  # a monitor report reached the job
    number: int = 1
    evicted: int = 0  # the reason code
    user: str = "ann"
    submitted: int = 0
    ad: dict = field(default_factory=dict)

    @property
    def ids(self):
        return [int(part) for part in self.job.split(".")]

    @property
    def address(self):
        return f"<192.0.2.2:9618?alias={self.slot.rpartition('@')[2]}&sock=startd_1>"


def quoted(text):
    return f'"{text}"'


def ad_name(gpu):
    return "GPUs_" + gpu.replace("-", "_")


def properties(gpu, memory=16000):
    return f'[ Id = "{gpu}"; DeviceName = "M{memory}"; GlobalMemoryMb = {memory} ]'


def event(code, job, seconds, words, *body, form=ISO):
    cluster, proc = map(int, job.split("."))
    heading = f"{code:03d} ({cluster:03d}.{proc:03d}.000) {local(seconds, form)} {words}"
    return "".join(line + "\n" for line in [heading, *("\t" + line for line in body), "..."])


def started(run, form=ISO):
    return event(
        *(1, run.job, run.start, f"Job executing on host: {run.address}"),
        f"SlotName: {run.slot}",
        f"AvailableGPUs = {{ {','.join(map(ad_name, run.gpus))} }}",
        "Cpus = 1",
        *(f"{ad_name(gpu)} = {properties(gpu)}" for gpu in run.gpus),
        "Memory = 1024",
        form=form,
    )


def ended(run, form=ISO):
    usage, count = "" if run.usage is None else f"{run.usage:.2f}", len(run.gpus)
    table = [
        "Partitionable Resources :    Usage  Request Allocated Assigned",
        "   Cpus                 :     0.01        1         1 ",
        f'   GPUs                 : {usage:>8} {count:8} {count:9} "{",".join(run.gpus)}"',
        *(["   GpusMemory (MB)      :  8000"] if run.reported else []),
        "   Memory (MB)          :        5     1024      1024 ",
    ]
    if run.evicted:
        words = f"Job was evicted. Code {run.evicted} Subcode 0"
        return event(4, run.job, run.end, words, "(0) CPU times", *table, form=form)
    normal = "(1) Normal termination (return value 0)"
    return event(5, run.job, run.end, "Job terminated.", normal, *table, form=form)


def in_order(runs, submitted, start, end):
    steps = [(run.submitted, 0, submitted(run)) for run in runs if run.number == 1]
    steps += [(run.start, 2, start(run)) for run in runs]
    steps += [(run.end, 1, end(run)) for run in runs if run.end is not None]
    return [text for *_, text in sorted(steps, key=lambda step: step[:2])]


def event_log(*runs, form=ISO):
    """A global log, which has every job."""
    header = event(8, "-1.-1", 0, f"Global JobLog: ctime={epoch(0)} size=0 events=0 ", form=form)
    return header + user_log(*runs, form=form)


def user_log(*runs, form=ISO):
    def submitted(run):
        return event(0, run.job, run.submitted, f"Job submitted from host: {SCHEDD}", form=form)

    return "".join(in_order(runs, submitted, lambda r: started(r, form), lambda r: ended(r, form)))


def event_ads(*runs):
    """The events as JSON and XML have them."""

    def ad(run, code, seconds, **more):
        when = local(seconds, "%Y-%m-%dT%H:%M:%S.000")
        head = {"MyType": "Event", "EventTypeNumber": code, "EventTime": when}
        return {**head, "Cluster": run.ids[0], "Proc": run.ids[1], **more}

    def start(run):
        given = {"Cpus": 1, "AvailableGPUs": [f"/Expr({ad_name(gpu)})/" for gpu in run.gpus]}
        given |= {ad_name(gpu): {"Id": gpu, "GlobalMemoryMb": 16000} for gpu in run.gpus}
        return ad(run, 1, run.start, SlotName=run.slot, ExecuteProps=given)

    def end(run):
        if run.evicted:
            return ad(run, 4, run.end, ReasonCode=run.evicted, TerminatedAndRequeued=False)
        usage = {"GpusAverageUsage": run.usage, "GpusMemoryUsage": 8000.0}
        return ad(run, 5, run.end, ReturnValue=0, AssignedGpus=",".join(run.gpus), **usage)

    return in_order(runs, lambda run: ad(run, 0, run.submitted, SubmitHost=SCHEDD), start, end)


def as_json(ads):
    return "".join(json.dumps(ad, indent=2) + "\n" for ad in ads)


def xml_value(value):
    if isinstance(value, dict):
        return (
            "<c>" + "".join(f'\n <a n="{k}">{xml_value(v)}</a>' for k, v in value.items()) + "</c>"
        )
    if isinstance(value, list):
        return "<l>" + "".join(f"<e>{item[6:-2]}</e>" for item in value) + "</l>"
    if isinstance(value, bool):
        return f'<b v="{"t" if value else "f"}"/>'
    tag = {str: "s", int: "i", float: "r"}[type(value)]
    return f"<{tag}>{escape(str(value))}</{tag}>"


def as_xml(ads):
    return "".join(xml_value(ad)[:-4] + "\n</c>\n" for ad in ads)


def long_ad(attributes, after=""):
    lines = [f"{name} = {value}" for name, value in attributes.items() if value is not None]
    return "\n".join([*lines, after]) + "\n"


def job_ad(run, **more):
    return {
        "ClusterId": run.ids[0],
        "ProcId": run.ids[1],
        "GlobalJobId": quoted(f"ap.test#{run.job}#{epoch(run.submitted)}"),
        "Owner": quoted(run.user),
        "QDate": epoch(run.submitted),
        "JobUniverse": 5,
        "Requirements": "TARGET.GPUs >= RequestGPUs",
        "Rank": "0.0",
        "RequestGPUs": len(run.gpus),
        "AssignedGPUs": quoted(",".join(run.gpus)),
        "NumJobStarts": run.number,
        "JobCurrentStartDate": epoch(run.start),
        "JobCurrentStartExecutingDate": epoch(run.start),
        "GPUsAverageUsage": run.usage,
        "GPUsMemoryUsage": 8000.0 if run.reported else "undefined",
        **more,
        **run.ad,
    }


def epochs(*runs):
    def one(run):
        eviction = {"LastVacateTime": epoch(run.end), "VacateReasonCode": run.evicted}
        own = {"JobStatus": 2, "RemoteHost": quoted(run.slot), "EpochWriteDate": epoch(run.end)}
        ad = job_ad(run, **own, **(eviction if run.evicted else {}))
        return long_ad(ad, f"*** EPOCH ClusterId={run.ids[0]} RunInstanceId={run.number - 1}")

    return "".join(map(one, runs))


def history(*runs):
    def one(run):
        own = {"JobStatus": 4, "LastRemoteHost": quoted(run.slot), "CompletionDate": epoch(run.end)}
        return long_ad(job_ad(run, **own), "*** Offset = 0")

    return "".join(map(one, runs))


def queue(now, *runs):
    ads = [job_ad(r, JobStatus=2, RemoteHost=quoted(r.slot), ServerTime=epoch(now)) for r in runs]
    return f"{epoch(now)}\n" + "".join(map(long_ad, ads))


def machine(startd="ep1.test", gpus=(A,), memory=16000, **more):
    """The whole ad of a partitionable slot."""
    ad = {
        "MyType": '"Machine"',
        "Name": quoted(f"slot1@{startd}"),
        "Machine": quoted(startd.rpartition("@")[2]),
        "SlotType": '"Partitionable"',
        "Arch": '"X86_64"',
        "Start": "true",
        "Rank": "0.0",
        "DaemonStartTime": epoch(-100),
        "MyCurrentTime": epoch(0),
        "TotalCpus": 8,
        "TotalMemory": 8192,
        "AssignedGPUs": quoted(",".join(gpus)),
        "DetectedGPUs": quoted(", ".join(gpus)),
        "GPUs_GlobalMemoryMb": memory,
        **{ad_name(gpu): properties(gpu, memory) for gpu in gpus},
    }
    return long_ad(ad | more)


def slot_poll(run, now, usage, reported=None):
    """The run's slot, from `condor_status -direct`."""
    return long_ad(
        {
            "MyType": '"Machine"',
            "Name": quoted(run.slot),
            "Activity": '"Busy"',
            "JobId": quoted(run.job),
            "JobStart": epoch(run.start),
            "MyCurrentTime": epoch(now),
            "LastUpdate": epoch(now if reported is None else reported),
            "AssignedGPUs": quoted(",".join(run.gpus)),
            "GPUsAverageUsage": usage,
            "UptimeGPUsSecondsAverageUsage": "Uptime / Age",
        }
    )


def daemon_log(*lines):
    return "".join(f"{local(at, '%m/%d/%y %H:%M:%S')} {words}\n" for at, words in lines)


def start_log(*lines, up=-100):
    return daemon_log(
        (up, "** condor_startd (CONDOR_STARTD) STARTING UP"),
        (up, "DaemonCore: command socket at <192.0.2.2:9618?alias=ep1.test&sock=startd_1>"),
        (up, "STARTD_CRON job GPUs_MONITOR started. pid=7"),
        *lines,
    )


def negotiator_log(*lines):
    return daemon_log((-50, "** condor_negotiator (CONDOR_NEGOTIATOR) STARTING UP"), *lines)


def preempting(seconds, victim, preemptor, ranks=(0, 0), users=(500, 500)):
    """The negotiator's two lines."""
    loser, winner = (
        f"{run.user}@test (user prio={user:.2f}, startd rank={rank:.2f})"
        for run, rank, user in zip((victim, preemptor), ranks, users, strict=True)
    )
    match = f"{preemptor.job} {preemptor.user}@test {SCHEDD} preempting {victim.user}@test"
    return [
        (seconds, f"  Preempting {loser} on {victim.slot} for {winner}"),
        (seconds, f"  Matched {match} {victim.address} {victim.slot}"),
    ]


def answer(command, folder, *options, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return ask(command, "--tz", "UTC", *options, folder)


def findings(folder, *options, **files):
    """Each finding as (check, jobs, cause, confidence)."""
    report = answer("check", folder, *options, **files)
    assert all(source["format"] and not source["malformed"] for source in report["sources"])
    return [(f["check"], f["jobs"], f["cause"], f["confidence"]) for f in report["findings"]]
