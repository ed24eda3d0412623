"""A simulated Kubernetes audit log, in which one line in ten is about a GPU pod or its claim."""

import json
import random
import uuid
from collections import deque
from collections.abc import Iterator
from typing import Any

from workloads import clock, stamp

Object = dict[str, Any]
NODES, GPUS_A_NODE, DRIVER = 64, 8, "gpu.nvidia.com"
OTHER_LINES_EACH = 9
MS_A_LINE = 20
CONTROLLER = "system:serviceaccount:kube-system:resource-claim-controller"


def pod_spec(claim: str) -> Object:
    mount = {"name": "kube-api-access", "readOnly": True, "mountPath": "/var/run/secrets/account"}
    container = {
        "name": "main",
        "image": "registry.example/train:1",
        "env": [{"name": f"SETTING_{n}", "value": "x" * 24} for n in range(10)],
        "resources": {"requests": {"cpu": "4", "memory": "16Gi"}, "claims": [{"name": "gpu"}]},
        "volumeMounts": [mount],
        "terminationMessagePath": "/dev/termination-log",
        "imagePullPolicy": "IfNotPresent",
    }
    tolerations = [
        {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
        for key in ("not-ready", "unreachable")
    ]
    return {
        "containers": [container],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 30,
        "schedulerName": "default-scheduler",
        "tolerations": tolerations,
        "priority": 0,
        "resourceClaims": [{"name": "gpu", "resourceClaimName": claim}],
    }


class Cluster:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.ms = self.version = 0

    def uid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128)))

    def now(self) -> str:
        return clock(self.ms) + "Z"

    def new(self, kind: str, name: str, namespace: str | None, **parts: Object) -> Object:
        metadata = {"name": name, "uid": self.uid(), "creationTimestamp": self.now()}
        if namespace:
            metadata["namespace"] = namespace
        return {"kind": kind, "apiVersion": "v1", "metadata": metadata, **parts}

    def line(self, user: str, verb: str, about: Object, **bodies: Object) -> str:
        self.ms += MS_A_LINE
        entry = {
            "kind": "Event",
            "apiVersion": "audit.k8s.io/v1",
            "level": "RequestResponse" if bodies else "Metadata",
            "auditID": self.uid(),
            "stage": "ResponseComplete",
            "requestURI": f"/api/v1/{about['resource']}/{about['name']}",
            "verb": verb,
            "user": {"username": user, "groups": ["system:authenticated"]},
            "sourceIPs": ["10.0.0.1"],
            "userAgent": "client/v1.34.3 (linux/amd64)",
            "objectRef": about,
            "responseStatus": {"metadata": {}, "code": 200},
            **bodies,
            "requestReceivedTimestamp": stamp(self.ms) + "000Z",
            "stageTimestamp": stamp(self.ms + 5) + "000Z",
            "annotations": {"authorization.k8s.io/decision": "allow"},
        }
        return json.dumps(entry, separators=(",", ":")) + "\n"

    def write(self, user: str, verb: str, stored: Object, **more: str) -> str:
        metadata = stored["metadata"]
        self.version += 1
        metadata["resourceVersion"] = str(self.version)
        about = {"resource": stored["kind"].lower().removesuffix("s") + "s", **more}
        about |= {key: metadata[key] for key in ("namespace", "name") if key in metadata}
        request = {"status": stored["status"]} if verb == "patch" else stored
        return self.line(user, verb, about, requestObject=request, responseObject=stored)

    def other_line(self) -> str:
        name, draw = f"thing-{self.rng.randrange(500)}", self.rng.random()
        if draw < 0.4:
            return self.line("reader", "get", {"resource": "configmaps", "name": name})
        if draw < 0.8:
            lease = self.new("Lease", name, "kube-node-lease", spec={"renewTime": self.now()})
            return self.write("system:node:cpu-1", "update", lease)
        template = {"template": {"spec": pod_spec("none")}}
        return self.write("deployer", "update", self.new("Deployment", name, "web", spec=template))

    def inventory(self) -> Iterator[str]:
        for node in (f"gpu-{n}" for n in range(NODES)):
            size = {"cpu": "64", "memory": "512Gi"}
            status = {"capacity": size, "allocatable": size}
            yield self.write("admin", "create", self.new("Node", node, None, status=status))
            devices = [
                {"name": f"gpu-{n}", "attributes": {"uuid": {"string": f"GPU-{self.uid()}"}}}
                for n in range(GPUS_A_NODE)
            ]
            spec = {"driver": DRIVER, "nodeName": node, "pool": {"name": node}, "devices": devices}
            yield self.write("driver", "create", self.new("ResourceSlice", node, None, spec=spec))

    def life(self, number: int, node: str, device: str) -> Iterator[str | None]:
        """The lines of one pod. It yields None while the pod runs."""
        name, team, kubelet = f"train-{number}", f"team-{number % 20}", f"system:node:{node}"
        pod = self.new("Pod", name, team, spec=pod_spec(name), status={"phase": "Pending"})
        yield self.write("user", "create", pod)
        wanted = {"requests": [{"name": "gpu", "exactly": {"deviceClassName": DRIVER}}]}
        claim = self.new("ResourceClaim", name, team, spec={"devices": wanted})
        yield self.write(CONTROLLER, "create", claim)
        result = {"request": "gpu", "driver": DRIVER, "pool": node, "device": device}
        uid = pod["metadata"]["uid"]
        claim["status"] = {
            "allocation": {"devices": {"results": [result]}},
            "reservedFor": [{"resource": "pods", "name": name, "uid": uid}],
        }
        yield self.write("system:kube-scheduler", "update", claim, subresource="status")
        about = {"resource": "pods", "namespace": team, "name": name, "uid": uid}
        about["subresource"] = "binding"
        binding = {"target": {"kind": "Node", "name": node}}
        yield self.line("system:kube-scheduler", "create", about, requestObject=binding)
        pod["spec"]["nodeName"] = node
        times = {"startedAt": self.now()}
        pod["status"] = {"phase": "Running", "containerStatuses": [{"state": {"running": times}}]}
        yield self.write(kubelet, "patch", pod, subresource="status")
        yield None
        ended = {"terminated": times | {"finishedAt": self.now()}}
        pod["status"] = {"phase": "Succeeded", "containerStatuses": [{"state": ended}]}
        yield self.write(kubelet, "patch", pod, subresource="status")
        claim["status"] = {}
        yield self.write(CONTROLLER, "update", claim, subresource="status")
        yield self.write("user", "delete", pod)

    def until_pause(self, life: Iterator[str | None]) -> Iterator[str]:
        while line := next(life, None):
            yield line
            yield from (self.other_line() for _ in range(OTHER_LINES_EACH))


def lines(seed: int, size: int) -> Iterator[str]:
    """About `size` bytes. Each GPU goes to the next pod as soon as it is free."""
    cluster = Cluster(seed)
    yield from cluster.inventory()
    running: deque[Iterator[str | None]] = deque()
    number = 0
    while size > 0:
        place = number % (NODES * GPUS_A_NODE)
        life = cluster.life(number, f"gpu-{place // GPUS_A_NODE}", f"gpu-{place % GPUS_A_NODE}")
        ending = [running.popleft()] if number >= NODES * GPUS_A_NODE else []
        for each in *ending, life:
            for line in cluster.until_pause(each):
                size -= len(line)
                yield line
        running.append(life)
        number += 1
