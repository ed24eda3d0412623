"""fleetd behind the allocator protocol."""

import json
import logging
import sys
from datetime import datetime, timedelta

from fleetd import GPU, Job, Manager


def answer(event, **keys):
    print(json.dumps({"event": event, **keys}, default=datetime.isoformat))


def job_of(event):
    # first-release.yaml negates the priorities.
    priority = event["priority"] if event.get("lower_wins") else -event["priority"]
    return Job(
        event["job"],
        event.get("user"),
        priority,
        event["mem_mb"] // 1024,
        event.get("types", [None])[0],
        "shares" in event,
        event.get("prefer_gpus", []),
    )


logging.disable(logging.CRITICAL)
manager, tick = Manager(answer), None
for line in sys.stdin:
    event = json.loads(line)
    kind, now = event["event"], datetime.fromisoformat(event["time"].replace("Z", "+00:00"))
    if kind == "gpu":
        manager.add_gpu(GPU(event["gpu"], event["node"], event["type"], event["mem_mb"] // 1024))
    elif kind == "health":
        manager.set_health(event["gpu"], event["healthy"])
    elif kind == "submit":
        manager.submit(job_of(event))
    elif kind == "end":
        manager.finish(event["job"], event.get("status") == "crashed")
    elif kind == "decide":
        if tick is None or now >= tick:
            manager.heartbeat(now)
            tick = now + timedelta(seconds=60)
        manager.schedule(now)
        answer("done", wake=tick)
        sys.stdout.flush()
    else:
        sys.exit(f"fleetd did not ask for {kind} events")
