"""Draws users' jobs, and spells their requests as Slurm's options."""

from plan import Request, Step

NAMES = ["resnet", "bert", "llama-ft", "eval", "unet", "sweep", "infer", "vit"]
USERS = ["user1", "user2", "user3"]
RANKS = ["scavenger", "low", "low", "normal", "normal", "normal", "high", "high"]
IGNORES_SIGTERM = 70  # This many seconds of lingering outlast every KillWait.

SHAPES = [
    {},
    {},
    {"gpus": 0},
    {"gpus": 2},
    {"gpus": 2},
    {"gpus": 4},
    {"gpu_type": "a100"},
    {"gpu_type": "v100"},
    {"gpu_type": "a100", "gpus": 2},
    {"gpu_type": "v100", "gpus": 2},
    {"constraint": "nvlink"},
    {"constraint": "volta"},
    {"prefer": "nvlink"},
    {"prefer": "volta"},
    {"prefer": "mixed", "gpus": 2},
    {"only": ["gpu02", "gpu03"]},
    {"mem_gb": 48},
    {"cpus": 6},
]
RARE_SHAPES = [{"exclusive": True}, {"mem_gb": 0}]


class Day:
    """A plan while it is being drawn."""

    def __init__(self, plan, random):
        self.plan, self.site, self.random = plan, plan.site, random
        self.labels = 0

    def add(self, second, action, *arguments):
        self.plan.steps.append(Step(second, action, [str(argument) for argument in arguments]))

    def new_label(self):
        self.labels += 1
        return f"j{self.labels}"

    def request(self, **shape):
        usual = {
            "rank": self.random.choice(RANKS),
            "cpus": self.random.randint(1, 3),
            "mem_gb": self.random.choice([4, 8, 16]),
        }
        return Request(**usual | shape)

    def options(self, request, by_gres=False):
        options = [f"-N{request.nodes}", f"-c{request.cpus}", f"--mem={request.mem_gb}G"]
        options.append(f"--{'partition' if self.site.preempt_by == 'partition' else 'qos'}")
        options.append(request.rank)
        options += self.gres_options(request, by_gres)
        if request.exclusive:
            options.append("--exclusive")
        if request.constraint:
            options.append(f"--constraint={request.constraint}")
        if request.prefer:
            options.append(f"--prefer={request.prefer}")
        if len(request.only) == request.nodes:
            options.append(f"--nodelist={','.join(request.only)}")
        elif request.only:
            others = [node.name for node in self.site.nodes if node.name not in request.only]
            options.append(f"--exclude={','.join(others)}")
        return options

    def gres_options(self, request, by_gres):
        if request.shards:
            return [f"--gres=shard:{request.shards}"]
        if not request.gpus:
            return []
        if by_gres:
            return [f"--gres=gpu:{typed_count(request)}"]
        spellings = ["--gres=gpu:", "--gres=gpu:", "--gpus-per-node="]
        if request.nodes == 1:
            spellings.append("--gpus=")
        return [self.random.choice(spellings) + typed_count(request)]

    def submit(
        self, second, request, *extra, layout="script", seconds=None, linger=None, by_gres=False
    ):
        """Plans an sbatch, and returns the job's label."""
        random, label = self.random, self.new_label()
        self.plan.requests[label] = request
        seconds = seconds or random.randint(4, 20)
        status = random.choice([0] * 9 + [1])
        if linger is None:
            linger = random.choice([0] * 7 + [3, 3, IGNORES_SIGTERM])
        options = [f"--job-name={random.choice(NAMES)}", f"--time={random.randint(1, 4)}"]
        if random.random() < 0.1:
            options.append("--no-requeue")
        options += [*self.options(request, by_gres), *extra]
        script = ["/opt/lab/job.sh", layout, label, seconds, status, linger]
        self.add(second, "submit", label, random.choice(USERS), *options, *script)
        return label


def typed_count(request):
    return f"{request.gpu_type}:{request.gpus}" if request.gpu_type else str(request.gpus)


def plain_job(day, second):
    shape = day.random.choice(RARE_SHAPES if day.random.random() < 0.08 else SHAPES)
    day.submit(
        second, day.request(**shape), layout=day.random.choice(["script"] * 3 + ["one-step"])
    )


def array_job(day, second):
    tasks = f"--array=0-{day.random.randint(2, 6)}{day.random.choice(['', '%2', '%3'])}"
    request = day.request(prefer=day.random.choice([None, None, "volta"]))
    day.submit(second, request, tasks, seconds=day.random.randint(4, 9))


def multi_node_job(day, second):
    request = day.request(nodes=day.random.choice([2, 2, 3]), gpus=day.random.choice([1, 2]))
    day.submit(second, request, layout="one-step")


def heterogeneous_job(day, second):
    first = day.request(gpu_type="a100")
    other = day.request(gpu_type="v100", rank=first.rank)
    # Slurm 26.05 refuses components that ask for their GPUs in different ways.
    rest = [":", *day.options(other, by_gres=True)]
    label = day.submit(second, first, *rest, layout="heterogeneous", by_gres=True)
    day.plan.requests[f"{label}+1"] = other


def interactive_job(day, second):
    label, request = day.new_label(), day.request()
    day.plan.requests[label] = request
    program = ["/opt/lab/hold-gpu", label, day.random.randint(4, 12), 0, 0]
    options = ["-Q", "--time=2", *day.options(request)]
    if day.random.random() < 0.5:
        command = ["srun", *options, *program]
    else:
        command = ["salloc", *options, "srun", "-Q", *program]
    day.add(second, "interact", label, day.random.choice(USERS), *command)


def shard_job(day, second):
    day.submit(second, day.request(gpus=0, shards=day.random.randint(1, 3), cpus=1, mem_gb=4))


def draw_jobs(day, length_s):
    """The load swings, since preemption needs a full cluster and a preference an idle one."""
    weights = {
        plain_job: 22,
        array_job: 2,
        multi_node_job: 2,
        # Only the backfill scheduler starts a heterogeneous job.
        heterogeneous_job: 2 if day.site.settings["SchedulerType"] == "sched/backfill" else 0,
        interactive_job: 3,
        shard_job: 5 if any(node.shards_a_gpu for node in day.site.nodes) else 0,
    }
    second = 0
    while second < length_s:
        (kind,) = day.random.choices(list(weights), list(weights.values()))
        kind(day, second)
        is_rush = second % 80 < 30
        second += day.random.randint(0, 3) if is_rush else day.random.randint(3, 9)
