"""Where else a job could have run, by the record. A doubt counts against the other place."""

from itertools import combinations

# A program starts a moment after Slurm allots its GPUs, and Slurm hears of its exit a moment late.
LAG_MS = 1000


def memory_gb(request, node):
    return request.mem_gb or node.mem_gb


def allows(request, node):
    is_listed = not request.only or node.name in request.only
    has_feature = not request.constraint or request.constraint in node.features
    return is_listed and has_feature


def has_gpus(request, node, neighbours):
    def holders(gpu):
        return [hold for hold in neighbours if gpu in hold.gpus]

    def shards_left(gpu):
        taken = sum(hold.request.shards or node.shards_a_gpu for hold in holders(gpu))
        return node.shards_a_gpu - taken

    gpus = [gpu for gpu, kind in enumerate(node.gpus) if request.gpu_type in (None, kind)]
    if request.shards:
        return any(shards_left(gpu) >= request.shards for gpu in gpus)
    return sum(not holders(gpu) for gpu in gpus) >= request.gpus


def fits_beside(site, request, node, neighbours):
    requests = [request, *(hold.request for hold in neighbours)]
    if neighbours and any(each.exclusive for each in requests):
        return False
    if sum(each.cpus for each in requests) > node.cpus:
        return False
    counts_memory = "Memory" in site.settings["SelectTypeParameters"]
    if counts_memory and sum(memory_gb(each, node) for each in requests) > node.mem_gb:
        return False
    return has_gpus(request, node, neighbours)


def may_preempt(site, request, hold, time):
    """Whether the site lets that request take the hold's GPUs. A suspended job keeps them."""
    rank = site.rank(hold.request.rank)
    is_listed = rank.name in site.rank(request.rank).preempts
    is_exempt = time < hold.start + rank.exempt_s * 1000
    return is_listed and rank.mode in ("REQUEUE", "CANCEL") and not is_exempt


class Room:
    """The cluster as a run found it at the time when Slurm chose a place for it."""

    def __init__(self, record, run, time, victims=()):
        self.record, self.site, self.time = record, record.site, time
        self.run, self.request, self.victims = run, run[0].request, victims

    def neighbours(self, node):
        holds = self.record.holds_on(node.name, self.time - LAG_MS, self.time + LAG_MS)
        return [hold for hold in holds if hold not in self.run]

    def why_closed(self, node):
        """Why no choice of victims could have put the run on the node, or None."""
        if not allows(self.request, node):
            return "was ruled out by the request"
        for closure in self.record.closures:
            is_then = closure.start - LAG_MS <= self.time <= closure.end + LAG_MS
            if closure.node == node.name and is_then:
                return f"was closed by {closure.reason}"
        # A node is COMPLETING, and takes no job, while one that was told to stop is still there.
        for hold in self.neighbours(node):
            if hold not in self.victims and hold.sigterm and hold.sigterm < self.time:
                return f"was waiting for job {hold.job} to exit"
        return None

    def why_not_free(self, node):
        has_room = fits_beside(self.site, self.request, node, self.neighbours(node))
        return self.why_closed(node) or (None if has_room else "had no room")

    def objection_to(self, nodes):
        """Why the run could not have had its place among these nodes without victims, or None."""
        obstacles = [f"{node.name} {why}" for node in nodes if (why := self.why_not_free(node))]
        if len(nodes) - len(obstacles) >= self.request.nodes:
            return None
        return ", ".join(obstacles) or "there are too few such nodes"

    def open_nodes(self):
        return [node for node in self.site.nodes if not self.why_closed(node)]

    def victim_sets(self, node):
        """Each set of lawful victims that would have made room on the node."""
        neighbours = self.neighbours(node)
        lawful = [h for h in neighbours if may_preempt(self.site, self.request, h, self.time)]
        for count in range(len(lawful) + 1):
            for victims in combinations(lawful, count):
                staying = [hold for hold in neighbours if hold not in victims]
                if fits_beside(self.site, self.request, node, staying):
                    yield victims
