"""Draws a site: its nodes, how it preempts, and the rest of its configuration."""

from plan import Node, Rank, Site

PRIORITIES = {"scavenger": 1, "low": 10, "normal": 50, "high": 100}


def draw_nodes(random):
    cpus = random.choice([8, 16])
    shards = random.choice([0, 4])
    return [
        Node("gpu01", ["a100"] * random.choice([4, 8]), ["ampere", "nvlink"], cpus, 128),
        Node("gpu02", ["a100", "a100", "v100", "v100"], ["mixed"], cpus, 128),
        Node("gpu03", ["v100"] * 4, ["volta"], cpus, random.choice([64, 128])),
        Node("gpu04", ["v100"] * 2, ["volta"], cpus, 64, shards),
    ]


def draw_ranks(random, preempt_by):
    if preempt_by == "none":
        return [Rank(name, priority, [], "OFF") for name, priority in PRIORITIES.items()]
    modes = ["REQUEUE", "REQUEUE", "CANCEL"]
    if random.random() < 0.3:
        modes += ["SUSPEND"] * 3
    if preempt_by == "partition":
        modes.append("OFF")
    site_exempt_s = random.choice([0, 0, 8])
    ranks = []
    for name, priority in PRIORITIES.items():
        lower = [rank.name for rank in ranks]
        rank = Rank(name, priority, lower, random.choice(modes), random.choice([0, 0, 5, 10]))
        rank.exempt_s = site_exempt_s
        # Only a QOS has a list of its victims, and an exempt time of its own.
        if preempt_by == "qos":
            rank.preempts = [victim for victim in lower if random.random() < 0.8]
            rank.exempt_s = random.choice([site_exempt_s, site_exempt_s, 15])
        ranks.append(rank)
    return ranks


def draw_settings(random):
    settings = {
        "FirstJobId": random.choice([1, random.randrange(1000, 900000)]),
        "KillWait": random.choice([5, 10, 30, 30]),
        "MinJobAge": random.choice([10, 30, 300]),
        "CompleteWait": random.choice([0, 0, 0, 4]),
        "ReturnToService": random.choice([1, 2]),
        "SchedulerType": random.choice(["sched/backfill"] * 5 + ["sched/builtin"]),
        "SelectTypeParameters": random.choice(
            ["CR_Core_Memory"] * 3 + ["CR_CPU_Memory", "CR_Core_Memory,CR_LLN", "CR_Core"]
        ),
        "SlurmctldDebug": random.choice(["info", "info", "info", "verbose", "debug"]),
        "SlurmdDebug": random.choice(["info", "info", "info", "verbose", "debug"]),
    }
    if random.random() < 0.6:
        settings["DebugFlags"] = "Gres"
    return {key: str(value) for key, value in settings.items()}


def draw_scheduler_parameters(random):
    parameters = [
        f"bf_interval={random.choice([2, 5, 10])}",
        f"sched_interval={random.choice([3, 10, 60])}",
    ]
    optional = ["bf_continue", "bf_busy_nodes", "bf_resolution=10", "pack_serial_at_end"]
    return parameters + [parameter for parameter in optional if random.random() < 0.3]


def draw_site(random):
    preempt_by = random.choice(["qos", "qos", "partition", "partition", "none"])
    has_hook = random.random() < 0.35
    epilog_s = random.choice([None, 0, 3, 8])
    return Site(
        nodes=draw_nodes(random),
        ranks=draw_ranks(random, preempt_by),
        preempt_by=preempt_by,
        youngest_first=preempt_by != "none" and random.random() < 0.25,
        # The site's Epilog is what calls the hook at a job's end.
        epilog_s=(epilog_s or 0) if has_hook else epilog_s,
        has_hook=has_hook,
        poll_s=random.choice([2, 4, 10]),
        scheduler_parameters=draw_scheduler_parameters(random),
        settings=draw_settings(random),
    )
