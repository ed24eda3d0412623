"""What really happened in a day, by the word of its jobs and of those who acted. It reads nothing
that Slurm logged. Times are in milliseconds."""

import csv
import gzip
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from math import inf

from plan import Plan, Request

# A program writes every 100 ms, so one that was killed may have lived a little past its last line.
UNRECORDED_MS = 200

# A batch script starts its step within this time.
STEP_START_MS = 5000

# The first action of each pair keeps new jobs off a node until the second.
ENDED_BY = {
    "drain_node": "resume_node",
    "down_node": "resume_node",
    "stop_slurmd": "start_slurmd",
    "reserve": "end_reservation",
}


@dataclass(eq=False)
class Hold:
    """One run of one job on one node."""

    label: str
    job: str
    array_id: str | None
    restarts: int
    node: str
    gpus: frozenset[int]
    request: Request
    start: int
    last_seen: int
    gone_by: int
    sigterm: int | None
    is_left_suspended: bool = False

    @property
    def run(self):
        # A controller that was killed may give an id out again, so the label counts too.
        return self.label, self.job, self.restarts

    def is_one_of(self, jobs):
        return self.job in jobs or self.array_id in jobs


@dataclass
class Closure:
    """A time in which a node took no new job."""

    node: str
    start: int
    end: float
    reason: str


@dataclass
class Clash:
    node: str
    gpu: int
    start: int
    end: int
    holds: list[Hold]


def read_table(path):
    with path.open() as table:
        return list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_hold(row, requests):
    last_seen = int(row["last_ms"])
    return Hold(
        label=row["label"],
        job=row["job"],
        array_id=None if row["array_id"] == "-" else row["array_id"],
        restarts=int(row["restarts"]),
        node=row["node"],
        gpus=frozenset(int(gpu) for gpu in row["gpus"].split(",") if gpu.isdigit()),
        request=requests[row["label"]],
        start=int(row["start_ms"]),
        last_seen=last_seen,
        gone_by=last_seen if row["exited"] == "1" else last_seen + UNRECORDED_MS,
        sigterm=int(row["sigterm_ms"]) or None,
    )


def join_programs(holds):
    """Makes one hold of a batch script's line and that of its step on the same node."""
    joined, latest = [], {}
    for hold in sorted(holds, key=lambda hold: hold.start):
        script = latest.get((hold.run, hold.node))
        if script and 0 <= hold.start - script.gone_by <= STEP_START_MS:
            joined.remove(script)
            hold = replace(hold, start=script.start, gpus=script.gpus | hold.gpus)
        joined.append(hold)
        latest[hold.run, hold.node] = hold
    return joined


@dataclass
class Act:
    """A step as it was taken. Its subject is a label or a node."""

    action: str
    subject: str
    start: int
    end: int
    accepted: bool


def read_act(row):
    action, subject, *_ = [*row["command"].split(), ""]
    return Act(action, subject, int(row["began_ms"]), int(row["ended_ms"]), row["status"] == "0")


def closures_by_hand(acts):
    for act in acts:
        if act.accepted and act.action in ENDED_BY:
            undoing = ENDED_BY[act.action], act.subject
            ends = [a.end for a in acts if (a.action, a.subject) == undoing and a.end >= act.start]
            yield Closure(act.subject, act.start, min(ends, default=inf), act.action)


def left_suspended(steps):
    """The jobs that were suspended and never resumed, each with the time."""
    since = {}
    for row in steps:
        if row["status"] == "0" and row["command"].endswith(" suspend"):
            since[row["job"]] = int(row["began_ms"])
        elif row["status"] == "0" and row["command"].endswith(" resume"):
            since.pop(row["job"], None)
    return since


def read_epilog(row):
    return Closure(row["node"], int(row["began_ms"]), int(row["ended_ms"]), "an Epilog")


def indexes_in(gres_used):
    for listed in re.findall(r"gpu[^(,]*\(IDX:([0-9,-]+)\)", gres_used):
        for first, _, last in (part.partition("-") for part in listed.split(",")):
            yield from range(int(first), int(last or first) + 1)


def read_node_polls(day):
    """Each node at each poll, as the time, its name and its GPUs in use."""
    time = node = None
    for path in (day / "logs").glob("scontrol-node.poll*"):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as polls:
            for line in polls:
                if line.startswith("NodeName="):
                    node = line.split()[0].removeprefix("NodeName=")
                elif "GresUsed=" in line:
                    yield time, node, set(indexes_in(line))
                elif line[:1].isalpha():
                    stamp = datetime.strptime(line.strip(), "%a %b %d %H:%M:%S UTC %Y")
                    time = stamp.replace(tzinfo=UTC).timestamp() * 1000


class Record:
    def __init__(self, day):
        plan = Plan.from_json((day / "plan.json").read_text())
        steps = read_table(day / "record/steps.tsv")
        acts = [read_act(row) for row in steps]
        updated = [act.subject for act in acts if act.action == "update" and act.accepted]
        requests = plan.requests | {label: plan.updates[label] for label in updated}
        programs = [read_hold(row, requests) for row in read_table(day / "record/holds.tsv")]
        for job, since in left_suspended(steps).items():
            for hold in programs:
                # A suspended program writes nothing, and keeps its GPUs until it is killed.
                has_exited = hold.gone_by == hold.last_seen
                if hold.is_one_of([job]) and hold.start <= since <= hold.gone_by and not has_exited:
                    hold.is_left_suspended = True
        epilogs = [read_epilog(row) for row in read_table(day / "record/epilogs.tsv")]

        self.day, self.site = day, plan.site
        self.holds = join_programs(programs)
        self.closures = [*closures_by_hand(acts), *epilogs]
        self.failed_probes = {a.subject for a in acts if a.action == "probe" and not a.accepted}

    def polls_that_list(self, node, gpu):
        """The times at which Slurm's own table had that GPU in use."""
        return [
            time for time, name, used in read_node_polls(self.day) if name == node and gpu in used
        ]

    def holds_on(self, node, start, end):
        """Those that may have been on the node at some time in that span."""
        return [h for h in self.holds if h.node == node and h.start <= end and h.gone_by >= start]

    def run_near(self, job, time):
        """The holds of the job's run that was nearest to that time."""
        own = [hold for hold in self.holds if hold.is_one_of([job])]
        if not own:
            return []
        nearest = min(own, key=lambda hold: max(hold.start - time, time - hold.gone_by, 0))
        return [hold for hold in own if hold.run == nearest.run]

    def run_starting_near(self, job, time):
        """The same, by its start. After a crash of the controller, two live runs can share an id."""
        starts = [hold.start for hold in self.holds if hold.is_one_of([job])]
        nearest = min(starts, key=lambda start: abs(start - time), default=None)
        runs = {hold.run for hold in self.holds if hold.is_one_of([job]) and hold.start == nearest}
        return [hold for hold in self.holds if hold.run in runs]

    def is_too_many(self, holds):
        """Whether these holds cannot all have one GPU."""
        if any(not hold.request.shards for hold in holds):
            return len(holds) > 1
        shards = sum(hold.request.shards for hold in holds)
        return shards > self.site.node(holds[0].node).shards_a_gpu

    def clashes(self, certain):
        """Unless `certain`, a program that was killed is taken to have lived as long as it may."""

        def end_of(hold):
            if certain:
                return hold.last_seen
            return inf if hold.is_left_suspended else hold.gone_by

        for newcomer in self.holds:
            present = self.holds_on(newcomer.node, 0, newcomer.start)
            others = [h for h in present if h is not newcomer and end_of(h) > newcomer.start]
            for gpu in sorted(newcomer.gpus):
                holders = [hold for hold in others if gpu in hold.gpus]
                if self.is_too_many([newcomer, *holders]):
                    end = min(end_of(newcomer), max(map(end_of, holders), default=inf))
                    yield Clash(newcomer.node, gpu, newcomer.start, end, [newcomer, *holders])
