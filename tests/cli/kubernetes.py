"""Writes small Kubernetes histories, as an audit log or as listings."""

import copy
import json

from harness import ask, at

DRIVER = "gpu.nvidia.com"
COUNTED = "nvidia.com/gpu"


def second(seconds):
    return at(int(seconds)).replace(".000", "")


def device(name, uuid, product="A100", memory="40Gi", **attributes):
    words = {"uuid": uuid, "productName": product, "type": "gpu"}
    return {
        "name": name,
        "attributes": {key: {"string": word} for key, word in words.items()} | attributes,
        "capacity": {"memory": {"value": memory}},
    }


def selecting(*expressions):
    selectors = [{"cel": {"expression": text}} for text in expressions]
    return {"deviceClassName": DRIVER, "count": 1, "selectors": selectors}


def preferring(model):
    term = {"matchExpressions": [{"key": "model", "operator": "In", "values": [model]}]}
    preferred = [{"weight": 50, "preference": term}]
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": preferred}}


class Cluster:
    """Each method plans writes to the API server, in any order. Times are in seconds."""

    def __init__(self):
        self.writes = []
        self.create(0, "DeviceClass", DRIVER, spec={"selectors": []})

    def write(self, time, verb, stored, user="admin", subresource=None, request=None):
        self.writes.append((time, verb, copy.deepcopy(stored), user, subresource, request))

    def create(self, time, kind, name, **parts):
        namespace, _, name = name.rpartition("/")
        metadata = {"name": name, "uid": f"uid-{kind}-{name}-{time}"}
        metadata |= {"creationTimestamp": second(time)} | parts.pop("metadata", {})
        if namespace:
            metadata["namespace"] = namespace
        stored = {"kind": kind, "apiVersion": "v1", "metadata": metadata, **parts}
        self.write(time, "create", stored)
        return stored

    def node(self, name, devices=None, counted=None, labels=None, annotations=None, **spec):
        size = {"cpu": "16", "memory": "64Gi"} | (counted or {})
        status = {"capacity": size, "allocatable": dict(size), "nodeInfo": {}}
        metadata = {"labels": labels or {}, "annotations": annotations or {}}
        node = self.create(0, "Node", name, metadata=metadata, spec=spec, status=status)
        if devices:
            spec = {"driver": DRIVER, "nodeName": name, "pool": {"name": name}, "devices": devices}
            self.create(0, "ResourceSlice", name, metadata={"generation": 1}, spec=spec)
        return node

    def change_node(self, time, node, **spec):
        node["spec"] = spec
        self.write(time, "patch", node, request={"spec": spec})

    def claim(self, time, name, pod, node, gpus, wanted=None, **result):
        wanted = wanted or {"exactly": selecting()}
        requests = {"devices": {"requests": [{"name": "gpu", **wanted}]}}
        claim = self.create(time, "ResourceClaim", name, spec=requests, status={})
        results = [{"driver": DRIVER, "pool": node, "device": gpu, **result} for gpu in gpus]
        place = {"matchFields": [{"key": "metadata.name", "values": [node]}]}
        claim["status"] = {
            "allocation": {
                "devices": {"results": results},
                "nodeSelector": {"nodeSelectorTerms": [place]},
            },
            "reservedFor": [{"uid": pod["metadata"]["uid"]}],
        }
        self.write(time + 0.1, "update", claim, "system:kube-scheduler", "status")
        return claim

    def pod(self, name, node, start, end=None, *, gpus=(), limits=None, freed=None, **more):
        """A pod that is bound just before `start`. `gpus` are the devices of its claim."""
        created = more.pop("created", None) or start - 0.5
        claim_options = more.pop("claim", {})
        resources = {"requests": {"cpu": more.pop("cpu", "1")}, "limits": limits or {}}
        container = {"name": "main", "resources": resources} | more.pop("container", {})
        metadata = more.pop("metadata", {})
        spec = {"containers": [container], "priority": 0, "schedulerName": "default-scheduler"}
        if gpus:
            spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": name.split("/")[1]}]
        pod = self.create(created, "Pod", name, metadata=metadata, spec=spec | more, status={})
        bound = created + 0.2 if start is None else start - 0.2
        claim = gpus and self.claim(bound - 0.2, name, pod, node, gpus, **claim_options)
        if node is None:
            return pod
        binding = {"target": {"name": node}}
        self.write(bound, "create", pod, "system:kube-scheduler", "binding", binding)
        pod["spec"]["nodeName"] = node
        scheduled = {"type": "PodScheduled", "status": "True", "lastTransitionTime": second(bound)}
        pod["status"] = {"phase": "Pending", "conditions": [scheduled]}
        self.write(bound + 0.1, "patch", pod, f"system:node:{node}", "status")
        if start is not None:
            self.report(start, pod, "Running", running={"startedAt": second(start)})
        if end is not None:
            self.finish(end, pod)
        if claim and (freed or end):
            self.write(freed or end + 0.2, "update", claim | {"status": {}}, "controller", "status")
        return pod

    def report(self, time, pod, phase, **state):
        pod["status"] |= {"phase": phase, "containerStatuses": [{"state": state}]}
        self.write(time + 0.1, "patch", pod, f"system:node:{pod['spec']['nodeName']}", "status")

    def finish(self, time, pod):
        times = pod["status"]["containerStatuses"][0]["state"]["running"]
        self.report(time, pod, "Succeeded", terminated=times | {"finishedAt": second(time)})

    def preempt(self, time, victim, preemptor):
        about = {"kind": "Pod"} | victim["metadata"]
        message = f"Preempted by pod {preemptor['metadata']['uid']} on node x"
        self.create(
            time, "Event", f"{about['namespace']}/preempted-{time}-{about['name']}",
            involvedObject=about, reason="Preempted", message=message, eventTime=at(time),
        )  # fmt: skip
        self.finish(time + 2, victim)

    def versions(self):
        for number, write in enumerate(sorted(self.writes, key=lambda write: write[0]), 1):
            stored = copy.deepcopy(write[2])
            stored["metadata"]["resourceVersion"] = str(number)
            yield (*write[:2], stored, *write[3:])

    def audit(self, level="RequestResponse"):
        lines = []
        for time, verb, stored, user, subresource, request in self.versions():
            resource = stored["kind"].lower().replace("class", "classe") + "s"
            about = {"resource": resource, "subresource": subresource}
            about |= {key: stored["metadata"].get(key) for key in ("namespace", "name", "uid")}
            entry = {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": level}
            entry |= {"auditID": "x", "stage": "ResponseComplete", "verb": verb}
            entry |= {"user": {"username": user}, "objectRef": about}
            if level != "Metadata":
                entry["requestObject"] = request or stored
            if level == "RequestResponse":
                entry["responseObject"] = {"kind": "Status"} if subresource == "binding" else stored
            entry |= {"requestReceivedTimestamp": at(time), "stageTimestamp": at(time + 0.01)}
            lines.append(json.dumps(entry, separators=(",", ":")) + "\n")
        return "".join(lines)

    def listing(self, time=1e6):
        latest = {}
        for written, verb, stored, _, subresource, _ in self.versions():
            if written <= time and subresource != "binding":
                latest[stored["metadata"]["uid"]] = None if verb == "delete" else stored
        return {"apiVersion": "v1", "items": list(filter(None, latest.values())), "kind": "List"}

    def polls(self, *times):
        return "".join(
            f"{at(time)}\n{json.dumps(self.listing(time), indent=4)}\n" for time in times
        )

    def watch(self):
        types = {"create": "ADDED", "delete": "DELETED"}
        return "".join(
            json.dumps({"type": types.get(verb, "MODIFIED"), "object": stored}) + "\n"
            for _, verb, stored, _, subresource, _ in self.versions()
            if subresource != "binding"
        )


def two_nodes():
    cluster = Cluster()
    cluster.node("a1", [device("gpu-0", "GPU-a0"), device("gpu-1", "GPU-a1")])
    cluster.node("h1", [device("gpu-0", "GPU-h0", "H100", "80Gi")], labels={"model": "h100"})
    return cluster


def ask_files(folder, files, *command):
    for name, text in files.items():
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text, indent=4))
    return ask(*(command or ["check"]), "--tz", "UTC", folder)
