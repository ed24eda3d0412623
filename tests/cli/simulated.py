"""Logs of a simulated manager: a seeded workload, played by `replay` with some defects enabled."""

from random import Random

from harness import native, run

DEFECTS = [
    "ignore-preference",
    "lease-not-written",
    "lease-not-updated",
    "unranked-preemption",
    "memory-not-reserved",
]
THREE_BUGS = ["ignore-preference", "lease-not-written", "unranked-preemption"]
MODELS = [("A100", 40960), ("H100", 81920), ("V100", 16384), ("A100", 81920)]
MEAN_RUNTIME = 1200


def request(random, gpus, wide):
    words = [f"priority={random.randrange(10)}"]
    if random.random() < 0.4:
        words.append("types=" + random.choice(["A100", "A100,H100", "H100,V100"]))
    if random.random() < 0.4:
        words.append(f"prefer_gpus=g{random.randrange(gpus)}")
    if random.random() < 0.3:
        words.append("prefer_types=" + random.choice(MODELS)[0])
    if wide:
        words += [
            f"gpus={random.choice([1, 1, 1, 2])}",
            f"host_mem_mb={random.choice([8000, 8000, 16000, 40000])}",
        ]
    return " ".join(words)


def demand(seed, jobs, gpus=16, load=0.9, wide=True):
    """Only the inventory, the requests and the run times. `wide` jobs ask for host memory, and some for two GPUs."""
    random = Random(seed)
    lines = [(0, f"node node=n{node} mem_mb=64000") for node in range(gpus // 4)]
    for gpu in range(gpus):
        model, memory = MODELS[gpu // 2 % len(MODELS)]
        lines.append((0, f"gpu gpu=g{gpu} node=n{gpu // 4} type={model} mem_mb={memory}"))
    now = 1.0
    for job in range(jobs):
        now += random.expovariate(gpus * load / MEAN_RUNTIME / (1.25 if wide else 1))
        lines += [
            (now, f"submit job=j{job} {request(random, gpus, wide)}"),
            (now, f"assign job=j{job} gpu=g0"),
        ]
        lines.append((now + random.uniform(30, 2 * MEAN_RUNTIME), f"end job=j{job}"))
    return native(
        "\n".join(f"{time:.3f} {line}" for time, line in sorted(lines, key=lambda line: line[0]))
    )


def play(path, workload, defects, *options):
    """Writes the manager's log to `path`, and returns that."""
    options = [*options, *(f"--defect={defect}" for defect in defects)]
    done = run("replay", "--only", "missing-lease", "--emit", path, *options, "-", stdin=workload)
    assert done.returncode != 2, done.stderr
    return path
