#!/usr/bin/env python3
"""A small GPU allocator for `leasetrace replay --allocator`. It places jobs of one GPU each."""

import json
import sys
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

LEASE = timedelta(seconds=900)
RENEW_EVERY = timedelta(seconds=600)

Message = dict[str, Any]


@dataclass
class Gpu:
    id: str
    type: str | None
    mem_mb: int
    healthy: bool = True


@dataclass
class Job:
    id: str
    priority: float
    request: Message
    gpu: Gpu | None = None
    started: float = 0

    def fits(self, gpu: Gpu) -> bool:
        right_type = gpu.type in self.request.get("types", [gpu.type])
        return gpu.healthy and right_type and gpu.mem_mb >= self.request.get("mem_mb", 0)

    def tier(self, gpu: Gpu) -> int:
        if gpu.id in self.request.get("prefer_gpus", []):
            return 0
        return 1 if gpu.type in self.request.get("prefer_types", []) else 2


@dataclass
class Lease:
    job: Job
    renew_at: datetime


def say(event: str, **keys: str | None) -> None:
    print(json.dumps({"event": event, **keys}), flush=event == "done")


class Allocator:
    def __init__(self) -> None:
        self.gpus: dict[str, Gpu] = {}  # in order of declaration
        self.jobs: dict[str, Job] = {}  # in order of submission
        self.leases: dict[str, Lease] = {}  # by GPU
        self.now = datetime.min

    def hear(self, message: Message) -> None:
        self.now = datetime.fromisoformat(message["time"].replace("Z", "+00:00"))
        match message:
            case {"event": "gpu", "gpu": gpu}:
                self.gpus[gpu] = Gpu(gpu, message.get("type"), message.get("mem_mb", 0))
            case {"event": "health", "gpu": gpu, "healthy": healthy}:
                self.gpus[gpu].healthy = healthy
            case {"event": "submit", "job": job, "priority": priority}:
                self.jobs[job] = Job(job, 0 if priority == "unknown" else priority, message)
            case {"event": "end", "job": job}:
                self.vacate(self.jobs.pop(job))
            case {"event": "decide"}:
                self.decide()

    def decide(self) -> None:
        for gpu, lease in self.leases.items():
            if lease.renew_at <= self.now:
                self.write_lease(lease.job, self.gpus[gpu])
        # A victim has a lower priority than its preemptor, so its own turn is still to come.
        for job in sorted(self.jobs.values(), key=lambda job: -job.priority):
            if job.gpu is None:
                self.place(job)
        wake = min((lease.renew_at for lease in self.leases.values()), default=None)
        say("done", wake=wake.isoformat() if wake else None)

    def place(self, job: Job) -> None:
        eligible = [gpu for gpu in self.gpus.values() if job.fits(gpu)]
        free = [gpu for gpu in eligible if gpu.id not in self.leases]
        if free:
            gpu = min(free, key=lambda gpu: gpu.mem_mb)
            self.start(job, gpu)
            self.write_lease(job, gpu)
            return
        holder = {gpu.id: self.leases[gpu.id].job for gpu in eligible}
        takeable = [gpu for gpu in eligible if holder[gpu.id].priority < job.priority]
        if takeable:
            gpu = takeable[0]
            say("preempt", job=holder[gpu.id].id, by=job.id)
            self.vacate(holder[gpu.id])
            self.start(job, gpu)

    def start(self, job: Job, gpu: Gpu) -> None:
        job.gpu, job.started = gpu, self.now.timestamp()
        say("assign", job=job.id, gpu=gpu.id)

    def write_lease(self, job: Job, gpu: Gpu) -> None:
        self.leases[gpu.id] = Lease(job, self.now + RENEW_EVERY)
        say("lease", job=job.id, gpu=gpu.id, expires=(self.now + LEASE).isoformat())

    def vacate(self, job: Job) -> None:
        if job.gpu and job.gpu.id in self.leases and self.leases[job.gpu.id].job is job:
            del self.leases[job.gpu.id]
            say("release", job=job.id, gpu=job.gpu.id)
        job.gpu = None


if __name__ == "__main__":
    allocator = Allocator()
    for line in sys.stdin:
        allocator.hear(json.loads(line))
