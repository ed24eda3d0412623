"""A small GPU manager, with the bugs that BUGS lists. P0 is the most urgent and P4 the least.

Notebook jobs share a GPU by memory. Victims are chosen by priority and work lost, not by preference.
"""

import json
import logging
import os
from dataclasses import dataclass, field
from datetime import timedelta

BUGS = set(filter(None, os.environ.get("BUGS", "").split(",")))
LEASE_TTL = timedelta(minutes=5)
HEARTBEAT = timedelta(minutes=2)
log = logging.getLogger("fleetd.sched")
llog = logging.getLogger("fleetd.lease")
audit = logging.getLogger("fleetd.audit")


@dataclass
class Lease:
    job: str
    gb: int
    exclusive: bool
    expires: object


@dataclass
class GPU:
    id: str
    host: str
    model: str
    gb: int
    healthy: bool = True
    leases: dict = field(default_factory=dict)


@dataclass
class Job:
    id: str
    owner: str
    prio: int
    gb: int
    model: str = None
    shared: bool = False
    prefer: list = field(default_factory=list)
    gpu: str = None
    started: object = None
    seq: int = 0


class Manager:
    def __init__(self, hooks=None):
        self.gpus, self.jobs, self.queue, self.n = {}, {}, [], 0
        self.emit = hooks or (lambda *a, **k: None)

    def add_gpu(self, g):
        self.gpus[g.id] = g
        log.info("discovered %s (%s, %dGB) on host %s", g.id, g.model, g.gb, g.host)

    def set_health(self, gid, ok):
        self.gpus[gid].healthy = ok
        (log.info if ok else log.warning)("%s is now %s", gid, "HEALTHY" if ok else "UNHEALTHY")

    def submit(self, j):
        self.n += 1
        j.seq = self.n
        self.jobs[j.id] = j
        self.queue.append(j)
        audit.info(
            json.dumps(
                {
                    k: v
                    for k, v in dict(
                        action="submit",
                        job=j.id,
                        owner=j.owner,
                        prio=j.prio,
                        model=j.model,
                        mem_gb=j.gb,
                        shared=j.shared,
                        prefer=j.prefer,
                    ).items()
                    if v not in (None, [])
                }
            )
        )

    def live(self, g, now):
        return [lease for lease in g.leases.values() if lease.expires > now]

    def suits(self, g, j):
        return g.healthy and g.gb >= j.gb and j.model in (None, g.model)

    def fits(self, g, j, now):
        leases = self.live(g, now)
        if not j.shared:
            return not leases
        if "sharemem" in BUGS:
            return (
                not any(lease.exclusive for lease in leases)
                and max([lease.gb for lease in leases] or [0]) + j.gb <= g.gb
            )
        return (
            not any(lease.exclusive for lease in leases)
            and sum(lease.gb for lease in leases) + j.gb <= g.gb
        )

    def score(self, g, j, now):
        used = sum(lease.gb for lease in self.live(g, now))
        s = 10 * (j.gb + used) / g.gb  # tight fit
        s -= 2 * sum(
            bool(self.live(o, now)) for o in self.gpus.values() if o.host == g.host
        )  # spread heat
        if g.id in j.prefer:
            s += 1 if "pref" in BUGS else 100
        return s

    def victim_cost(self, g, now):
        vs = [self.jobs[lease.job] for lease in self.live(g, now)]
        return sum(100 * (5 - v.prio) + (now - v.started).total_seconds() / 60 for v in vs)

    def grant(self, g, j, now):
        g.leases[j.id] = Lease(j.id, j.gb, not j.shared, now + LEASE_TTL)
        llog.debug("granted %s to %s until %s", g.id, j.id, (now + LEASE_TTL).strftime("%H:%M:%S"))
        self.emit("lease", job=j.id, gpu=g.id, expires=now + LEASE_TTL)

    def drop(self, g, jid):
        if g.leases.pop(jid, None):
            llog.debug("dropped lease of %s on %s", jid, g.id)
            self.emit("release", job=jid, gpu=g.id)

    def start(self, j, g, now):
        self.queue.remove(j)
        j.gpu, j.started = g.id, now
        log.info(
            "placing %s on %s (score=%.2f, %s)",
            j.id,
            g.id,
            self.score(g, j, now),
            f"shared {j.gb}GB" if j.shared else "exclusive",
        )
        self.emit("assign", job=j.id, gpu=g.id)

    def schedule(self, now):
        for j in sorted(self.queue, key=lambda j: (j.prio, j.seq)):
            cands = [g for g in self.gpus.values() if self.suits(g, j)]
            free = [g for g in cands if self.fits(g, j, now)]
            if free:
                g = max(free, key=lambda g: self.score(g, j, now))
                self.start(j, g, now)
                self.grant(g, j, now)
                continue
            if j.shared:
                continue
            pre = [
                g
                for g in cands
                if all(self.jobs[lease.job].prio > j.prio for lease in self.live(g, now))
            ]
            if not pre:
                if "hol" in BUGS:
                    break
                continue
            g = pre[0] if "victim" in BUGS else min(pre, key=lambda g: self.victim_cost(g, now))
            for lease in self.live(g, now):
                v = self.jobs[lease.job]
                log.warning(
                    "evicting %s (P%d) from %s to make room for %s (P%d)",
                    v.id,
                    v.prio,
                    g.id,
                    j.id,
                    j.prio,
                )
                self.emit("preempt", job=v.id, by=j.id)
                self.drop(g, v.id)
                v.gpu = None
                if "lostvictim" not in BUGS:
                    self.queue.append(v)
            self.start(j, g, now)
            if "lease" not in BUGS:
                self.grant(g, j, now)

    def heartbeat(self, now):
        for g in self.gpus.values():
            for lease in self.live(g, now):
                if "renew" in BUGS and not g.healthy:
                    continue
                if lease.expires - now <= LEASE_TTL - HEARTBEAT:
                    lease.expires = now + LEASE_TTL
                    llog.debug(
                        "renewed %s for %s until %s",
                        g.id,
                        lease.job,
                        lease.expires.strftime("%H:%M:%S"),
                    )
                    self.emit("lease", job=lease.job, gpu=g.id, expires=lease.expires)

    def finish(self, jid, rc):
        j = self.jobs[jid]
        if rc:
            try:
                raise RuntimeError(f"CUDA out of memory on {j.gpu} while running {jid}")
            except RuntimeError:
                log.exception("%s crashed", jid)
        else:
            log.info("%s finished OK", jid)
        if j in self.queue:
            self.queue.remove(j)
        if j.gpu and not (rc and "crashleak" in BUGS):
            self.drop(self.gpus[j.gpu], jid)
        j.gpu = None
