"""Random histories, and the checks worked out by brute force from their definitions.

An event is a dict with `time` in seconds and `event`. Nothing here shares code or method with the
product: the state is rebuilt for every event, and every placement is tried.
"""

from itertools import combinations

from harness import native

GRACE = 5
TYPES = ["A100", "V100"]


def log_of(events):
    def spell(value):
        return (
            ",".join(value)
            if isinstance(value, list)
            else str(value).lower()
            if value in (True, False)
            else value
        )

    def keys(event):
        shown = {
            key: value
            for key, value in event.items()
            if key not in ("time", "event") and value != []
        }
        return " ".join(
            f"{key}={value if type(value) is int else spell(value)}" for key, value in shown.items()
        )

    return native("\n".join(f"{event['time']} {event['event']} {keys(event)}" for event in events))


class State:
    def __init__(self):
        self.gpus, self.healthy, self.requests, self.leases, self.running = {}, {}, {}, {}, {}
        self.waiting = []

    def copy(self):
        twin = State()
        twin.__dict__ = {name: value.copy() for name, value in self.__dict__.items()}
        return twin

    def apply(self, event):
        kind, job, gpu = event["event"], event.get("job"), event.get("gpu")
        if kind == "gpu":
            self.gpus[gpu], self.healthy[gpu] = event, True
        elif kind == "health":
            self.healthy[gpu] = event["healthy"]
        elif kind == "submit":
            self.requests[job] = event
            self.waiting.append(job)
        elif kind == "assign":
            self.running[job] = gpu
            self.waiting.remove(job)
        elif kind == "lease":
            self.leases[gpu] = (job, event["expires"])
        elif kind == "release":
            self.leases.pop(gpu, None)
        else:
            del self.running[job]
            self.waiting += [job] * (kind == "preempt")

    def holders(self, gpu):
        return [job for job, gpus in self.running.items() if gpu in gpus]

    def owner(self, gpu, time):
        job, expires = self.leases.get(gpu, (None, 0))
        return job if expires > time else None

    def is_free(self, gpu, time):
        return not self.holders(gpu) and not self.owner(gpu, time)

    def is_eligible(self, job, gpu):
        request, device = self.requests[job], self.gpus[gpu]
        typed = not request["types"] or device["type"] in request["types"]
        return self.healthy[gpu] and typed and device["mem_mb"] >= request["mem_mb"]

    def tier(self, job, gpus):
        request = self.requests[job]
        return max(
            0
            if gpu in request["prefer_gpus"]
            else 1
            if self.gpus[gpu]["type"] in request["prefer_types"]
            else 2
            for gpu in gpus
        )

    def placements(self, job):
        for gpus in combinations(self.gpus, self.requests[job]["gpus"]):
            if len({self.gpus[gpu]["node"] for gpu in gpus}) == 1 and all(
                self.is_eligible(job, gpu) for gpu in gpus
            ):
                yield list(gpus)

    def victims(self, gpus):
        return sorted({job for gpu in gpus for job in self.holders(gpu)})

    def rank(self, job, gpus, victims):
        return (
            max((self.requests[v]["priority"] for v in victims), default=-1),
            len(victims),
            self.tier(job, gpus),
        )

    def is_accounted_for(self, gpus, time):
        return all(
            self.is_free(gpu, time) or self.holders(gpu) == [self.owner(gpu, time)] for gpu in gpus
        )


class Scheduler:
    """A correct scheduler, which at each choice makes a mistake with the given chance."""

    def __init__(self, random, mistakes):
        self.random, self.mistakes = random, mistakes
        self.state, self.events, self.time = State(), [], 0
        for i in range(6):
            kind, memory = random.choice(TYPES), random.choice([16000, 40000, 40000])
            self.emit("gpu", gpu=f"g{i}", node=f"n{i // 3}", type=kind, mem_mb=memory)

    def emit(self, kind, **keys):
        self.events.append({"time": self.time, "event": kind, **keys})
        self.state.apply(self.events[-1])

    def slips(self):
        return self.random.random() < self.mistakes

    def submit(self):
        pick = self.random.choice
        self.emit(
            "submit",
            job=f"j{len(self.state.requests)}",
            priority=self.random.randrange(5),
            gpus=pick([1, 1, 1, 2]),
            types=pick([[], [], [pick(TYPES)]]),
            mem_mb=pick([8000, 8000, 32000]),
            prefer_gpus=pick([[], [pick(list(self.state.gpus))]]),
            prefer_types=pick([[], [pick(TYPES)]]),
        )

    def stop(self, kind, job, **keys):
        gpus = self.state.running[job]
        self.emit(kind, job=job, **keys)
        for gpu in gpus:
            if self.state.owner(gpu, self.time) == job and not self.slips():
                self.emit("release", job=job, gpu=gpu)

    def lease(self, job, gpus):
        for gpu in gpus:
            if not self.slips():
                self.emit("lease", job=job, gpu=gpu, expires=self.time + 90)

    def choose(self, job):
        state, request = self.state, self.state.requests[job]
        if self.slips() and self.random.random() < 0.3:
            return self.random.sample(list(state.gpus), self.random.randint(1, request["gpus"]))
        options = [
            gpus for gpus in state.placements(job) if state.is_accounted_for(gpus, self.time)
        ]
        options = [
            gpus
            for gpus in options
            if state.rank(job, gpus, state.victims(gpus))[0] < request["priority"]
        ]
        if options and self.slips():
            return self.random.choice(options)
        return min(
            options, key=lambda gpus: state.rank(job, gpus, state.victims(gpus)), default=None
        )

    def place(self, job):
        gpus = self.choose(job)
        if not gpus:
            return
        short = len(gpus) < self.state.requests[job]["gpus"]
        for victim in [] if short or self.slips() else self.state.victims(gpus):
            self.stop("preempt", victim, by=job)
        self.emit("assign", job=job, gpu=gpus)
        self.lease(job, gpus)

    def step(self):
        state, roll = self.state, self.random.random()
        self.time += self.random.choice([0, 1, 3, 5, 6, 10, 20])
        for job, gpus in list(state.running.items()):
            own = [gpu for gpu in gpus if state.leases.get(gpu, (None,))[0] == job]
            due = [gpu for gpu in own if state.leases[gpu][1] - self.time <= 25]
            self.lease(job, due if self.random.random() > 3 * self.mistakes else [])
        if roll < 0.45:
            self.submit()
        elif roll < 0.9 and state.running:
            self.stop("end", self.random.choice(list(state.running)))
        elif roll >= 0.9:
            self.emit(
                "health",
                gpu=self.random.choice(list(state.gpus)),
                healthy=self.random.random() < 0.6,
            )
        for job in sorted(state.waiting, key=lambda job: -state.requests[job]["priority"])[:4]:
            self.place(job)


def random_history(random, mistakes, steps=80):
    scheduler = Scheduler(random, mistakes)
    for _ in range(steps):
        scheduler.step()
    return scheduler.events


class Oracle:
    """`findings` holds (check, the subject, start); one about a GPU's lease also has the GPU."""

    def __init__(self, events):
        self.events, self.before = events, [State()]
        for event in events:
            self.before.append(self.before[-1].copy())
            self.before[-1].apply(event)
        self.findings = []
        for index, event in enumerate(events):
            if event["event"] == "assign":
                self.judge_start(index, event["job"], event["gpu"], event["time"])

    def next_index(self, index, test):
        return next(
            (i for i in range(index + 1, len(self.events)) if test(self.events[i])),
            len(self.events),
        )

    def time_at(self, index):
        return self.events[min(index, len(self.events) - 1)]["time"]

    def judge_start(self, index, job, gpus, time):
        state = self.before[index]
        stop = self.next_index(
            index, lambda e: e["event"] in ("end", "preempt") and e["job"] == job
        )
        for gpu in gpus:
            if state.holders(gpu):
                self.findings.append(("double-allocation", job, time, gpu))
            if not state.is_eligible(job, gpu):
                self.findings.append(("ineligible-placement", job, time))
            self.judge_leases(index, stop, job, gpu)
        short = len(gpus) < state.requests[job]["gpus"]
        # The rest of its GPUs could be on the lines that a log ending in that instant has lost.
        if short and (stop < len(self.events) or time < self.time_at(stop)):
            self.findings.append(("ineligible-placement", job, time))
        first = index
        while (
            self.events[first - 1]["event"] == "release" or self.events[first - 1].get("by") == job
        ):
            first -= 1
        preempts = [i for i in range(first, index) if self.events[i]["event"] == "preempt"]
        if preempts:
            self.judge_preemption(
                self.before[preempts[0]], job, gpus, [self.events[i]["job"] for i in preempts], time
            )
        elif not short and any(
            state.tier(job, other) < state.tier(job, gpus) for other in self.free(state, job, time)
        ):
            self.findings.append(("preference-violation", job, time))

    def free(self, state, job, time):
        """A lease that the job itself left behind keeps it off a GPU, as any other does."""
        usable = [gpu for gpu in state.gpus if state.is_free(gpu, time)]
        return [gpus for gpus in state.placements(job) if all(gpu in usable for gpu in gpus)]

    def judge_preemption(self, state, job, gpus, victims, time):
        inverted = [
            v for v in victims if state.requests[v]["priority"] >= state.requests[job]["priority"]
        ]
        if inverted:
            self.findings += [("priority-inversion", victim, time) for victim in inverted]
        elif self.free(state, job, time):
            self.findings += [("needless-preemption", victim, time) for victim in victims]
        else:
            for other in state.placements(job):
                better = state.rank(job, other, state.victims(other)) < state.rank(
                    job, gpus, victims
                )
                if better and state.is_accounted_for(other, time):
                    self.findings.append(("wrong-victim", victims[0], time))
                    break

    def judge_leases(self, start, stop, job, gpu):
        def touches(event):
            return event["event"] in ("lease", "release") and event["gpu"] == gpu

        began, stopped = self.time_at(start), self.time_at(stop)
        leased = [
            i for i in range(start, stop) if self.before[i + 1].owner(gpu, self.time_at(i)) == job
        ]
        if (self.time_at(leased[0]) if leased else stopped) - began > GRACE:
            self.findings.append(("missing-lease", job, began, gpu))
        for expires in {self.before[i + 1].leases[gpu][1] for i in leased}:
            last = max(i for i in leased if self.before[i + 1].leases[gpu][1] == expires)
            if self.time_at(self.next_index(last, touches)) < expires:
                continue
            renewal = self.next_index(
                last, lambda e: touches(e) and e["event"] == "lease" and e["job"] == job
            )
            if self.time_at(min(renewal, stop)) - expires > GRACE:
                self.findings.append(("expired-lease", job, expires, gpu))
        if stop < len(self.events) and self.before[stop].owner(gpu, stopped) == job:
            change = self.next_index(
                stop,
                lambda e: (
                    touches(e) or (e["event"] == "assign" and e["job"] == job and gpu in e["gpu"])
                ),
            )
            if min(self.time_at(change), self.before[stop].leases[gpu][1]) - stopped > GRACE:
                self.findings.append(("leaked-lease", job, stopped, gpu))
