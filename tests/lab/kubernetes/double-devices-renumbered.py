"""A driver restarts and numbers two GPUs the other way round, while a pod holds one of them."""

import time

from cluster import Lab, exactly, on
from kubelet import Node, Script


def play(lab: Lab) -> None:
    nodes = [Node("gpu-a1", "a100", 2), Node("gpu-a2", "a100", 2)]
    lab.start(nodes, {"vision": "user1", "serving": "user2"}, smi=["gpu-a2"], every=4)
    lab.template("vision/one-gpu", exactly())
    lab.template("serving/one-gpu", exactly())
    lab.run("vision/pretrain", 40, template="one-gpu", nodeSelector=on("gpu-a1"))
    quick_to_exit = Script(stop_takes=0.2)
    lab.service(
        "statefulsets", "serving/notebook", 1, quick_to_exit, template="one-gpu",
        nodeSelector=on("gpu-a2"),
    )  # fmt: skip
    time.sleep(6)
    lab.note("the driver on gpu-a1 swaps the names of its GPUs")
    lab.nodes["gpu-a1"].publish(names=["gpu-1", "gpu-0"])
    time.sleep(4)
    lab.run("vision/evaluate", 12, template="one-gpu", nodeSelector=on("gpu-a1"))
    lab.kubectl("delete pod -n serving notebook-0 --force --grace-period=0")
    time.sleep(12)
    lab.kubectl("delete statefulset -n serving notebook")
    lab.drain()
