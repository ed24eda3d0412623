"""Holds each proven finding against the record. A function returns why the record does not bear
the finding out, or None if it does."""

from datetime import datetime
from itertools import combinations, product
from math import inf

from room import Room, allows, memory_gb

# Some of Slurm's files have whole seconds, and a program starts a moment after its job.
STAMP_MS = 2000

NEVER_RAN = "one of its jobs never ran its program"


def milliseconds(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def span_of(finding, margin=STAMP_MS):
    end = milliseconds(finding["end"]) if finding["end"] else inf
    return milliseconds(finding["start"]) - margin, end + margin


def double_allocation(record, finding):
    start, end = span_of(finding)
    subject, *others = finding["jobs"]
    for clash in record.clashes(certain=False):
        is_there = (clash.node, str(clash.gpu)) == (finding["node"], finding["gpu"])
        is_then = clash.start <= end and clash.end >= start
        is_theirs = any(
            first is not second and first.is_one_of([subject]) and second.is_one_of(others)
            for first, second in product(clash.holds, repeat=2)
        )
        if is_there and is_then and is_theirs:
            return None
    return "these jobs were not on that GPU together"


def crowds(record, finding):
    """The finding's jobs that were on its node together, as each of them started."""
    holds = record.holds_on(finding["node"], *span_of(finding))
    named = [hold for hold in holds if hold.is_one_of(finding["jobs"])]
    for newcomer in named:
        yield [hold for hold in named if hold.start <= newcomer.start <= hold.gone_by]


def gpu_overcommit(record, finding):
    for crowd in crowds(record, finding):
        whole = sum(len(hold.gpus) for hold in crowd if not hold.request.shards)
        shared = {gpu for hold in crowd if hold.request.shards for gpu in hold.gpus}
        if whole + len(shared) > len(record.site.node(finding["node"]).gpus):
            return None
    return "these jobs never held more GPUs than the node has"


def memory_overcommit(record, finding):
    for crowd in crowds(record, finding):
        node = record.site.node(finding["node"])
        if sum(memory_gb(hold.request, node) for hold in crowd) > node.mem_gb:
            return None
    return "these jobs never had more memory than the node has"


def is_misplaced(hold, node):
    request = hold.request
    has_wrong_type = request.gpu_type and any(node.gpus[g] != request.gpu_type for g in hold.gpus)
    return has_wrong_type or len(hold.gpus) < request.gpus or not allows(request, node)


def ineligible_placement(record, finding):
    run = record.run_starting_near(finding["jobs"][0], milliseconds(finding["start"]))
    if not run:
        return NEVER_RAN
    if any(is_misplaced(hold, record.site.node(hold.node)) for hold in run):
        return None
    return "the job got what it was asking for"


def preference_violation(record, finding):
    time = milliseconds(finding["start"])
    run = record.run_starting_near(finding["jobs"][0], time)
    if not run:
        return NEVER_RAN
    request = run[0].request
    if not request.prefer:
        return "the job had no preference"
    if all(request.prefer in record.site.node(hold.node).features for hold in run):
        return "the job got what it preferred"
    preferred = [node for node in record.site.nodes if request.prefer in node.features]
    return Room(record, run, time).objection_to(preferred)


def leaked_lease(record, finding):
    holds = record.holds_on(finding["node"], *span_of(finding, margin=-STAMP_MS))
    if any(str(gpu) == finding["gpu"] for hold in holds for gpu in hold.gpus):
        return "a job was on that GPU"
    start, end = span_of(finding, margin=-STAMP_MS)
    listings = record.polls_that_list(finding["node"], int(finding["gpu"]))
    was_listed = sum(start <= time <= end for time in listings) >= 2
    if was_listed or finding["node"] in record.failed_probes:
        return None
    return "Slurm did not list it as used, and gave out all the node's GPUs at the end of the day"


def of_a_preemption(objection):
    """A finding on a preemption lists the victims, and then the preemptor."""

    def object_to(record, finding):
        time = milliseconds(finding["start"])
        *victims, preemptor = [record.run_near(job, time) for job in finding["jobs"]]
        if not preemptor or not victims or not all(victims):
            return NEVER_RAN
        return objection(Room(record, preemptor, time, [hold for run in victims for hold in run]))

    return object_to


@of_a_preemption
def priority_inversion(room):
    own = room.site.rank(room.request.rank).priority
    if all(room.site.rank(hold.request.rank).priority < own for hold in room.victims):
        return "the victim's priority was lower"
    return None


@of_a_preemption
def needless_preemption(room):
    return room.objection_to(room.site.nodes)


@of_a_preemption
def wrong_victim(room):
    if room.site.youngest_first:
        return "the site chooses its victims by age"

    def cost(victims):
        priorities = [room.site.rank(hold.request.rank).priority for hold in victims]
        return max(priorities, default=-inf), len({hold.run for hold in victims})

    cheapest = [min(room.victim_sets(node), key=cost, default=None) for node in room.open_nodes()]
    possible = [victims for victims in cheapest if victims is not None]
    for choice in combinations(possible, room.request.nodes):
        if cost([hold for victims in choice for hold in victims]) < cost(room.victims):
            return None
    return "no better victims could lawfully have made room"


BY_CHECK = {
    "double-allocation": double_allocation,
    "gpu-overcommit": gpu_overcommit,
    "memory-overcommit": memory_overcommit,
    "leaked-lease": leaked_lease,
    "ineligible-placement": ineligible_placement,
    "preference-violation": preference_violation,
    "priority-inversion": priority_inversion,
    "needless-preemption": needless_preemption,
    "wrong-victim": wrong_victim,
}


def objection_to(record, finding):
    if finding["check"] not in BY_CHECK:
        return "nothing in the record shows such a fault"
    return BY_CHECK[finding["check"]](record, finding)
