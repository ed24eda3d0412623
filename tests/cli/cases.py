"""What the tests of the case file, state and debug share."""

import sqlite3
from contextlib import closing
from random import Random

from harness import ask, native

# Job b takes the GPU from a without a lease, so c is put on top of it.
CLASH = native("""
    0 gpu gpu=g0 node=n0 type=A100 mem_mb=40960
    0 gpu gpu=g1 node=n1 type=V100 mem_mb=16384
    10 submit job=a user=ann priority=1 types=A100
    10 assign job=a gpu=g0
    10 lease job=a gpu=g0 expires=910
    60 submit job=b user=bob priority=5 types=A100
    60 preempt job=a by=b
    60 release job=a gpu=g0
    60 assign job=b gpu=g0
    90 health gpu=g1 healthy=false
    120 submit job=c user=ann priority=3 types=A100
    120 assign job=c gpu=g0
    120 lease job=c gpu=g0 expires=1020
    180 end job=b status=completed
    240 end job=c status=failed
    240 release job=c gpu=g0
""")


def ingest(case, *inputs, **options):
    return ask("ingest", "--db", case, *inputs, **options)


def rows(query, *inputs, **options):
    return [tuple(row.values()) for row in ask("sql", query, *inputs, **options)["rows"]]


def alter(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def unruly_log(seed, jobs):
    """Jobs that meet with every kind of event, fault and delay, about eight events for each.

    A case file takes a snapshot every 4,096 events, so a thousand jobs reach past one.
    """
    random = Random(seed)
    events = [(0, f"gpu gpu=g{n} node=n{n // 4} type={'AV'[n % 2]}100") for n in range(12)]
    events.append((0, "node node=counted gpus=4"))
    for number in range(jobs):
        time, job = number * 20 + 1, f"job=j{number}"
        events.append((time, f"submit {job} priority={random.randrange(4)}"))
        for last in [False] * (random.random() < 0.5) + [True]:
            time += random.choice([0, 0, 20, 300])
            gpu = f"gpu=g{random.randrange(12)}"
            if random.random() < 0.02:
                events.append((time, f"assign {job} nodes=counted:1"))
            else:
                events.append((time, f"assign {job} {gpu}"))
                events.append((time, f"lease {job} {gpu} expires={time + 400}"))
            time += random.choice([20, 100, 500])
            if random.random() < 0.1:
                events += [(time - 10, f"suspend {job}"), (time - 5, f"resume {job}")]
            if random.random() < 0.3 or not last:
                events.append((time, f"stop {job} by=j{time // 20}"))
                time += random.choice([0, 3])
            events.append((time, f"{'end' if last else 'requeue'} {job}"))
            events.append((time + random.choice([0, 0, 0, 40]), f"release {job} {gpu}"))
        if random.random() < 0.03:
            healthy = random.choice(["true", "true", "false"])
            events.append((time, f"health {gpu} healthy={healthy}"))
        if random.random() < 0.004:
            events.append((time, random.choice(["restart", "gap"])))
    events.sort(key=lambda event: event[0])
    return native("\n".join(f"{time} {words}" for time, words in events))
