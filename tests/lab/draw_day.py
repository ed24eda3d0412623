"""Draws a day: a site, its users' jobs, and episodes in which someone steps in."""

from dataclasses import replace
from random import Random

from draw_jobs import IGNORES_SIGTERM, Day, draw_jobs, typed_count
from draw_site import draw_site
from plan import Plan

# No episode keeps its node for longer than this.
EPISODE_S = 30


def pick(day, second, state):
    label = day.new_label()
    day.add(second, "pick", label, state, day.random.randrange(100))
    return label


def cancel_running(day, second):
    day.add(second, "cancel", pick(day, second, "RUNNING"))


def cancel_pending(day, second):
    day.add(second, "cancel", pick(day, second, "PENDING"))


def signal_only(day, second):
    """The controller logs a request to kill, and the job runs on."""
    day.add(second, "cancel", pick(day, second, "RUNNING"), "--signal=CONT", "--full")


def requeue(day, second):
    day.add(second, "control", pick(day, second, "RUNNING"), "requeue")


def hold_and_release(day, second):
    label = pick(day, second, "PENDING")
    day.add(second, "control", label, "hold")
    day.add(second + day.random.randint(5, 20), "control", label, "release")


def suspend_and_resume(day, second):
    label = pick(day, second, "RUNNING")
    day.add(second, "control", label, "suspend")
    day.add(second + day.random.randint(5, 20), "control", label, "resume")


def overrun(day, second):
    day.submit(second // 3, day.request(), "--time=1", seconds=600)


def update_request(day, second):
    asked = day.request(gpus=2, gpu_type="a100", mem_gb=48, constraint="nvlink")
    fewer_gpus = replace(asked, gpus=1)
    other_type = replace(asked, gpu_type="v100", constraint="volta")
    updated, *settings = day.random.choice(
        [
            (fewer_gpus, f"Gres=gpu:{typed_count(fewer_gpus)}"),
            (other_type, f"Gres=gpu:{typed_count(other_type)}", "Features=volta"),
            (replace(asked, constraint="mixed"), "Features=mixed"),
            (replace(asked, mem_gb=4), "MinMemoryNode=4096"),
        ]
    )
    # Gres= changes only what --gres asked for.
    label = day.submit(second, asked, "--hold", by_gres=True)
    day.plan.updates[label] = updated
    day.add(second + 5, "update", label, *settings)
    day.add(second + 6, "control", label, "release")


def shrink(day, second):
    request = day.request(nodes=2, gpus=2, rank="high")
    label = day.submit(second, request, "--no-kill", layout="step-per-node", seconds=40, linger=0)
    # The job may have to wait, so this is tried until it is likely to be running.
    for later in (10, 25, 40):
        day.add(second + later, "shrink", label)


def urgent_job(day, second):
    """Cheap jobs fill a node, and then one comes that may preempt them."""
    node = day.random.choice(day.site.nodes[1:])
    for _ in node.gpus:
        request = day.request(
            rank=day.random.choice(["scavenger", "low"]), only=[node.name], cpus=1
        )
        day.submit(second, request, seconds=28)
    only = day.random.choice([[node.name], []])
    urgent = day.request(rank="high", gpus=day.random.choice([1, 2]), only=only)
    day.submit(second + day.random.randint(8, 18), urgent)


def reconfigure(day, second):
    day.add(second, "reconfigure")


def restart_controller(day, second):
    signal = day.random.choice(["TERM", "TERM", "KILL"])
    day.add(second, "restart_controller", signal, day.random.randint(1, 6))


def rotate_logs(day, second):
    day.add(second, "rotate_logs")


def drain(day, second, node):
    day.add(second, "drain_node", node.name)
    day.add(second + day.random.randint(8, 25), "resume_node", node.name)


def down(day, second, node):
    day.add(second, "down_node", node.name)
    day.add(second + day.random.randint(1, 20), "resume_node", node.name)


def clear_stuck_job(day, second, node):
    """DOWN and RESUME free the GPUs of a job that is still exiting, so a real clash may follow."""
    whole_node = day.request(rank="high", gpus=len(node.gpus), only=[node.name])
    stuck = day.submit(second, whole_node, seconds=40, linger=IGNORES_SIGTERM)
    day.submit(second + 20, day.request(rank="high", only=[node.name]))
    day.add(second + 22, "cancel", stuck)
    day.add(second + 24, "down_node", node.name)
    day.add(second + 25, "resume_node", node.name)


def restart_slurmd(day, second, node):
    day.add(second, "stop_slurmd", node.name, day.random.choice(["TERM", "KILL"]))
    day.add(second + day.random.randint(1, 12), "start_slurmd", node.name)


def reserve(day, second, node):
    start = f"StartTime=now+{day.random.choice([0, 10])}"
    settings = [start, "Duration=1", "Users=user1,user2,user3"]
    flags = day.random.choice(["Flags=IGNORE_JOBS", "Flags=MAINT,IGNORE_JOBS"])
    day.add(second, "reserve", node.name, *settings, flags)
    request = day.request(only=[node.name])
    day.submit(second + 1, request, f"--reservation=on-{node.name}", "--time=1", seconds=5)
    day.add(second + EPISODE_S - 1, "end_reservation", node.name)


# Each episode comes with the most times that it happens in a day.
EPISODES = {
    cancel_running: 4,
    cancel_pending: 2,
    signal_only: 1,
    requeue: 3,
    hold_and_release: 2,
    suspend_and_resume: 2,
    overrun: 1,
    update_request: 2,
    shrink: 2,
    urgent_job: 3,
    reconfigure: 2,
    restart_controller: 2,
    rotate_logs: 1,
}
NODE_EPISODES = {drain: 2, down: 1, clear_stuck_job: 1, restart_slurmd: 2, reserve: 2}


def draw_episodes(day, length_s):
    random = day.random
    last_start = length_s - EPISODE_S
    for episode, most in EPISODES.items():
        for _ in range(random.randint(0, most)):
            episode(day, random.randint(5, last_start))

    # A node has one episode at a time, so that each ends what it began.
    starts = range(5, last_start + 1, EPISODE_S)
    turns = [(second, node) for node in day.site.nodes for second in starts]
    random.shuffle(turns)
    for episode, most in NODE_EPISODES.items():
        for _ in range(min(random.randint(0, most), len(turns))):
            episode(day, *turns.pop())


def probe_nodes(day):
    """Once the cluster is idle, each node should have all of its GPUs to give."""
    second = day.plan.steps[-1].second
    day.add(second, "let_jobs_finish")
    for node in day.site.nodes:
        label = day.new_label()
        request = day.request(rank="normal", gpus=len(node.gpus), only=[node.name])
        day.plan.requests[label] = request
        program = ["/opt/lab/hold-gpu", label, 1, 0, 0]
        day.add(second, "probe", node.name, *day.options(request), *program)


def draw_day(seed, length_s):
    random = Random(seed)
    day = Day(Plan(seed, draw_site(random)), random)
    draw_jobs(day, length_s)
    draw_episodes(day, length_s)
    day.plan.steps.sort(key=lambda step: step.second)
    probe_nodes(day)
    return day.plan
