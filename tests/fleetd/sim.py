"""Writes fleetd's log of a made-up day. usage: [BUGS=...] sim.py SEED"""

import json
import logging
import sys
from datetime import datetime, timedelta
from random import Random

from fleetd import GPU, Job, Manager, audit, log

HOSTS = [("ash", "A100", 40), ("birch", "A100", 80), ("cedar", "L4", 24)]
now = datetime(2026, 11, 3, 9)
random = Random(int(sys.argv[1]))
manager = Manager()


class SimulatedClock(logging.Formatter):
    def formatTime(self, record, datefmt=None):
        return now.strftime("%Y-%m-%d %H:%M:%S,%f")[:-3]


def draw_job(number):
    shared = random.random() < 0.25
    model = random.choice(["A100", "A100", "L4", None])
    sizes = [16, 20] if model == "L4" else [16, 32, 60]
    gb = random.choice([6, 10, 12] if shared else sizes)
    suitable = [g.id for g in manager.gpus.values() if model in (None, g.model) and g.gb >= gb]
    owner = f"user{random.choice(range(1, 6))}"
    priority = 4 if shared else random.randrange(5)
    preferred = [random.choice(suitable)] if random.random() < 0.35 else []
    name = f"{'nb' if shared else 'train'}-{1000 + number}"
    return Job(name, owner, priority, gb, model, shared, preferred)


handler = logging.StreamHandler(sys.stdout)
handler.setFormatter(SimulatedClock("%(asctime)s %(levelname)-7s %(name)s: %(message)s"))
logging.basicConfig(level=logging.DEBUG, handlers=[handler])
log.info("fleetd 2.3.1 starting, pid 4411")
for host, model, gb in HOSTS:
    for index in range(3):
        manager.add_gpu(GPU(f"{host}:{index}", host, model, gb))

plan, runtimes, crashes, arrival = [], {}, {}, now
for number in range(120):
    arrival += timedelta(seconds=round(random.expovariate(1 / 150), 3))
    job = draw_job(number)
    runtimes[job.id] = timedelta(seconds=random.randint(300, 2400))
    crashes[job.id] = random.random() < 0.08
    plan.append((arrival, manager.submit, [job]))
for minutes, healthy in [(70, False), (110, True)]:
    plan.append((now + timedelta(minutes=minutes), manager.set_health, ["birch:1", healthy]))
plan.sort(key=lambda step: step[0])

tick = now
while plan or any(job.gpu for job in manager.jobs.values()):
    ends = [(job.started + runtimes[job.id], job.id) for job in manager.jobs.values() if job.gpu]
    now = min([tick, *(step[0] for step in ends + plan[:1])])
    for time, name in ends:
        if time == now:
            manager.finish(name, crashes[name])
    while plan and plan[0][0] == now:
        _, action, arguments = plan.pop(0)
        action(*arguments)
    if now == tick:
        manager.heartbeat(now)
        tick += timedelta(seconds=60)
        if now.minute % 15 == 0:
            audit.info(json.dumps({"action": "stats", "queued": len(manager.queue)}))
    manager.schedule(now)
