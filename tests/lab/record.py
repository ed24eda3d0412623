"""What really happened in a day, by the word of its jobs and of those who acted. It reads nothing
that Slurm logged. Times are in milliseconds."""

import csv
from dataclasses import dataclass
from math import inf

from plan import Plan, Request

# A program writes every 100 ms, so one that was killed may have lived a little past its last line.
UNRECORDED_MS = 200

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

    @property
    def run(self):
        return self.job, self.restarts

    def is_one_of(self, jobs):
        return self.job in jobs or self.array_id in jobs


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


class Record:
    def __init__(self, day):
        plan = Plan.from_json((day / "plan.json").read_text())
        self.site = plan.site
        requests = dict(plan.requests)
        accepted = [row for row in read_table(day / "record/steps.tsv") if row["status"] == "0"]
        # Each is a node, and when it began and ceased to take no jobs.
        self.closures = []
        closed = {}
        for row in accepted:
            action, *arguments = row["command"].split()
            subject = arguments[0] if arguments else None
            if action == "update":
                requests[subject] = plan.updates[subject]
            elif action in ENDED_BY:
                closed.setdefault((subject, ENDED_BY[action]), int(row["began_ms"]))
            elif (subject, action) in closed:
                self.closures.append((subject, closed.pop((subject, action)), int(row["ended_ms"])))
        self.closures += [(node, began, inf) for (node, _), began in closed.items()]
        for row in read_table(day / "record/epilogs.tsv"):
            self.closures.append((row["node"], int(row["began_ms"]), int(row["ended_ms"])))
        self.holds = [read_hold(row, requests) for row in read_table(day / "record/holds.tsv")]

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

    def is_too_many(self, holds):
        """Whether these holds cannot all have one GPU."""
        if any(not hold.request.shards for hold in holds):
            return len(holds) > 1
        shards = sum(hold.request.shards for hold in holds)
        return shards > self.site.node(holds[0].node).shards_a_gpu

    def clashes(self, certain):
        """Unless `certain`, a program that was killed is taken to have lived as long as it may."""

        def end_of(hold):
            return hold.last_seen if certain else hold.gone_by

        for newcomer in self.holds:
            present = self.holds_on(newcomer.node, newcomer.start, newcomer.start)
            others = [h for h in present if h is not newcomer and end_of(h) > newcomer.start]
            for gpu in sorted(newcomer.gpus):
                holders = [hold for hold in others if gpu in hold.gpus]
                if self.is_too_many([newcomer, *holders]):
                    end = min(end_of(newcomer), max(map(end_of, holders), default=inf))
                    yield Clash(newcomer.node, gpu, newcomer.start, end, [newcomer, *holders])
