"""Preferences that are missed, and victims that are chosen, for reasons that the others lack."""

import time

from cluster import DRIVER, Lab, exactly, first_available, has_memory, on, prefers, product
from kubelet import Node, Script

RECENT = f"device.attributes['{DRIVER}'].cudaComputeCapability.isGreaterThan(semver('8.5.0'))"


def play(lab: Lab) -> None:
    nodes = [
        Node("gpu-h1", "h100", 1),
        Node("gpu-a1", "a100", 4),
        Node("gpu-h2", "h100", 2, dra=False),
        Node("gpu-a2", "a100", 4, dra=False),
    ]
    lab.start(nodes, {"vision": "user1", "batch": "user2"}, every=5)
    lab.priorities(low=100, normal=1000, high=10000)
    lab.template("vision/best", first_available("h100", "a100"))
    lab.template("vision/large", exactly(1, f"{has_memory('60Gi')} && {RECENT}"))

    lab.note("two bursts for one H100 and for two")
    lab.job("vision/sweep", 8, completions=4, parallelism=4, template="best")
    lab.job("vision/grid", 8, completions=4, parallelism=4, gpus=1, affinity=prefers("h100"))
    lab.drain()

    lab.note("the better GPUs fail")
    for name in "gpu-h1", "gpu-h2":
        lab.nodes[name].unhealthy.update(lab.nodes[name].uuids)
    lab.nodes["gpu-h1"].publish()
    lab.nodes["gpu-h2"].post_status()
    time.sleep(3)
    lab.run("vision/list-unhealthy", 3, template="best")
    lab.run("vision/affinity-unhealthy", 3, gpus=1, affinity=prefers("h100"))
    lab.pod("vision/needs-large", 4, template="large")
    time.sleep(4)
    for name in "gpu-h1", "gpu-h2":
        lab.nodes[name].unhealthy.clear()
    lab.nodes["gpu-h1"].publish()
    lab.nodes["gpu-h2"].post_status()
    lab.drain()

    lab.kubectl("taint node gpu-h2 upgrade=soon:PreferNoSchedule")
    time.sleep(3)
    lab.run("vision/affinity-shunned", 3, gpus=1, affinity=prefers("h100"))
    lab.drain()

    lab.note("two preemptors at once, and one that needs the CPUs of a pod without a GPU")
    for number in range(4):
        options = {"nodeSelector": on("gpu-a2"), "priorityClassName": "low"}
        lab.run(f"batch/fill-{number}", Script(45, stop_takes=4), gpus=1, **options)
    lab.run("batch/cpus", 45, cpu="62", nodeSelector=on("gpu-h2"), priorityClassName="normal")
    time.sleep(4)
    for name in "urgent-1", "urgent-2":
        lab.pod(f"vision/{name}", 8, gpus=1, nodeSelector=product("a100"), priorityClassName="high")
    lab.pod("vision/urgent-3", 8, gpus=1, nodeSelector=on("gpu-h2"), priorityClassName="high")
    time.sleep(12)
    lab.kubectl(f"cluster-info dump -A --output-directory={lab.logs.parent}/dump")
    lab.drain()
