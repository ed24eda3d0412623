"""What a day is made of. A kept day has its plan as JSON, so the judge never draws it again."""

import json
from dataclasses import asdict, dataclass, field


@dataclass
class Node:
    name: str
    gpus: list[str]  # This is the type of each GPU, by index.
    features: list[str]
    cpus: int
    mem_gb: int
    shards_a_gpu: int = 0


@dataclass
class Rank:
    """A class of jobs: a QOS or a partition, whichever the site preempts by."""

    name: str
    priority: int
    preempts: list[str]
    mode: str  # This is the PreemptMode of its own jobs.
    grace_s: int = 0
    exempt_s: int = 0


@dataclass
class Site:
    nodes: list[Node]
    ranks: list[Rank]
    preempt_by: str  # This is "qos", "partition" or "none".
    youngest_first: bool
    epilog_s: int | None  # With None there is no Epilog.
    has_hook: bool
    poll_s: int
    scheduler_parameters: list[str]
    settings: dict[str, str]  # These are the other lines of slurm.conf.

    def node(self, name):
        return next(node for node in self.nodes if node.name == name)

    def rank(self, name):
        return next(rank for rank in self.ranks if rank.name == name)


@dataclass
class Request:
    """What a job asks for. GPUs, shards, CPUs and memory are on each node."""

    rank: str = "normal"
    nodes: int = 1
    gpus: int = 1
    gpu_type: str | None = None
    shards: int = 0
    cpus: int = 1
    mem_gb: int = 4  # As in Slurm, 0 asks for all of the node's memory.
    exclusive: bool = False
    constraint: str | None = None
    prefer: str | None = None
    only: list[str] = field(default_factory=list)  # If this is empty, any node will do.


@dataclass
class Step:
    second: int
    action: str  # This is a function of cluster/actions.sh or cluster/daemons.sh.
    arguments: list[str]


@dataclass
class Plan:
    seed: int
    site: Site
    steps: list[Step] = field(default_factory=list)
    # Both go by a job's label. An update counts only if Slurm accepted its step.
    requests: dict[str, Request] = field(default_factory=dict)
    updates: dict[str, Request] = field(default_factory=dict)

    def to_json(self):
        return json.dumps(asdict(self), indent=1) + "\n"

    @staticmethod
    def from_json(text):
        plan = json.loads(text)
        site = plan["site"]
        site["nodes"] = [Node(**node) for node in site["nodes"]]
        site["ranks"] = [Rank(**rank) for rank in site["ranks"]]
        return Plan(
            plan["seed"],
            Site(**site),
            [Step(**step) for step in plan["steps"]],
            {label: Request(**request) for label, request in plan["requests"].items()},
            {label: Request(**request) for label, request in plan["updates"].items()},
        )
