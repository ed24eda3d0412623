"""Each check on Kubernetes, with a planted fault and an innocent look-alike."""

import json

import pytest
from harness import CORPUS, ask, coverage
from kubernetes import (
    COUNTED,
    DRIVER,
    Cluster,
    ask_files,
    device,
    preferring,
    second,
    selecting,
    two_nodes,
)

ONE = {COUNTED: "1"}
ATTRIBUTES = f"device.attributes['{DRIVER}']"
SCENES = {}


def scene(check, jobs, cause):
    def register(write):
        SCENES[write.__name__] = (write, (check, jobs, cause, "proven"))

    return register


def found(folder, cluster):
    files = {"audit.log": cluster.audit(), "now.json": cluster.listing(), "pdb.json": NO_BUDGETS}
    report = ask_files(folder, files)
    return [(f["check"], f["jobs"], f["cause"], f["confidence"]) for f in report["findings"]]


NO_BUDGETS = {"apiVersion": "v1", "items": [], "kind": "List"}


def counted_nodes(**h100):
    cluster = Cluster()
    cluster.node("a1", counted={COUNTED: "2"})
    return cluster, cluster.node("h1", counted=ONE, labels={"model": "h100"}, **h100)


@scene("double-allocation", ["ml/b", "ml/a"], "scheduler-race")
def one_device_in_two_claims(faulty):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"])
    cluster.pod("ml/b", "a1" if faulty else "h1", 20, 40, gpus=["gpu-0"])
    return cluster


@scene("double-allocation", ["ml/b", "ml/a"], "two-schedulers")
def hand_over_within_a_second(faulty):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, 22 if faulty else 20.1, gpus=["gpu-0"])
    cluster.pod("ml/b", "a1", 20.9, 40, gpus=["gpu-0"], schedulerName="other")
    return cluster


@scene("double-allocation", ["ml/b", "ml/a"], "scheduler-race")
def admin_access(faulty):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"])
    cluster.pod("ml/b", "a1", 20, 40, gpus=["gpu-0"], claim={"adminAccess": not faulty})
    return cluster


@scene("double-allocation", ["ml/b", "ml/a"], None)
def shares_of_a_device(faulty):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"], claim={"shareID": "1"})
    cluster.pod("ml/b", "a1", 20, 40, gpus=["gpu-0"], claim={} if faulty else {"shareID": "2"})
    return cluster


@scene("double-booking", ["ml/b", "ml/a"], "scheduler-race")
def second_pod_is_held_back(faulty):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"])
    cluster.pod("ml/b", "a1", None, created=20 if faulty else 31, gpus=["gpu-0"])
    return cluster


@scene("leaked-lease", ["ml/a"], "not-released")
def claim_is_freed_late(faulty):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"], freed=40 if faulty else 34)
    return cluster


@scene("gpu-overcommit", ["ml/b", "ml/a"], None)
def mig_profiles_are_counted_apart(faulty):
    cluster = Cluster()
    small, large = "nvidia.com/mig-1g.5gb", "nvidia.com/mig-3g.20gb"
    cluster.node("a1", counted={small: "4", large: "1"})
    cluster.pod("ml/a", "a1", 10, 30, limits={large: "1"})
    cluster.pod("ml/b", "a1", 20, 40, limits={large if faulty else small: "1"})
    return cluster


@scene("gpu-overcommit", ["ml/b", "ml/a"], None)
def sidecars_add_up_and_init_containers_do_not(faulty):
    cluster = Cluster()
    cluster.node("a1", counted={"amd.com/gpu": "2"})
    one = {"amd.com/gpu": "1"}
    init = {"resources": {"limits": one}} | ({"restartPolicy": "Always"} if faulty else {})
    cluster.pod("ml/a", "a1", 10, 30, limits=one, initContainers=[init])
    cluster.pod("ml/b", "a1", 20, 40, limits=one)
    return cluster


def hami(memory_of_second, shares):
    cluster = Cluster()
    register = json.dumps([{"id": "GPU-1", "count": shares, "devmem": 16000}])
    cluster.node(
        "a1", counted={COUNTED: "9"}, annotations={"hami.io/node-nvidia-register": register}
    )
    for name, start, memory in ("ml/a", 10, 10000), ("ml/b", 20, memory_of_second):
        given = {"hami.io/vgpu-devices-allocated": f"GPU-1,NVIDIA,{memory},30:;"}
        cluster.pod(name, "a1", start, start + 20, limits=ONE, metadata={"annotations": given})
    return cluster


@scene("memory-overcommit", ["ml/b", "ml/a"], "memory-not-reserved")
def hami_memory(faulty):
    return hami(7000 if faulty else 6000, 10)


@scene("double-allocation", ["ml/b", "ml/a"], "too-many-shares")
def hami_shares(faulty):
    return hami(1000, 1 if faulty else 2)


@scene("memory-overcommit", ["ml/b", "ml/a"], "memory-not-reserved")
def volcano_memory(faulty):
    cluster = Cluster()
    register = "GPU-1,10,16000,NVIDIA-T4,true:GPU-2,10,16000,NVIDIA-T4,true:"
    cluster.node("a1", annotations={"volcano.sh/node-vgpu-register": register})
    for name, start, gpu in ("ml/a", 10, "GPU-1"), ("ml/b", 20, "GPU-1" if faulty else "GPU-2"):
        metadata = {"annotations": {"volcano.sh/vgpu-ids-new": f"{gpu},NVIDIA,9000,0:;"}}
        limits = {"volcano.sh/vgpu-number": "1"}
        cluster.pod(name, "a1", start, start + 20, limits=limits, metadata=metadata)
    return cluster


@scene("memory-overcommit", ["ml/b", "ml/a"], "memory-not-reserved")
def volcano_indexes(faulty):
    cluster = Cluster()
    cluster.node("a1", counted={"volcano.sh/gpu-number": "2", "volcano.sh/gpu-memory": "32000"})
    for name, start, index in ("ml/a", 10, "0"), ("ml/b", 20, "0" if faulty else "1"):
        metadata = {"annotations": {"volcano.sh/gpu-index": index}}
        limits = {"volcano.sh/gpu-memory": "9000"}
        cluster.pod(name, "a1", start, start + 20, limits=limits, metadata=metadata)
    return cluster


@scene("ineligible-placement", ["ml/a"], "not-allowed")
def node_selector(faulty):
    cluster, _ = counted_nodes()
    node = "a1" if faulty else "h1"
    cluster.pod("ml/a", node, 10, 30, limits=ONE, nodeSelector={"model": "h100"})
    return cluster


@scene("ineligible-placement", ["ml/a"], "not-allowed")
def taint(faulty):
    cluster, _ = counted_nodes(taints=[{"key": "team", "value": "x", "effect": "NoSchedule"}])
    toleration = {"key": "team", "value": "y" if faulty else "x"}
    cluster.pod("ml/a", "h1", 10, 30, limits=ONE, tolerations=[toleration])
    return cluster


@scene("ineligible-placement", ["ml/a"], "unhealthy")
def cordon(faulty):
    cluster, node = counted_nodes()
    cluster.change_node(5 if faulty else 9.9, node, unschedulable=True)
    cluster.pod("ml/a", "h1", 10, 30, limits=ONE)
    return cluster


@scene("preference-violation", ["ml/a"], "affinity-outweighed")
def better_node_has_no_cpus(faulty):
    cluster, _ = counted_nodes()
    cluster.pod("ml/cpus", "h1", 5, 50, cpu="12" if faulty else "12500m")
    cluster.pod("ml/a", "a1", 10, 30, limits=ONE, cpu="4", affinity=preferring("h100"))
    return cluster


@scene("preference-violation", ["ml/a"], "affinity-outweighed")
def better_node_goes_to_a_pod_that_is_bound_later(faulty):
    cluster, _ = counted_nodes()
    cluster.pod("ml/a", "a1", 10, 30, limits=ONE, affinity=preferring("h100"))
    cluster.pod("ml/b", "h1", 13, 30, limits=ONE, created=12 if faulty else 9)
    return cluster


@scene("preference-violation", ["ml/a"], "affinity-outweighed")
def another_pods_anti_affinity(faulty):
    cluster, _ = counted_nodes()
    selector = {"matchLabels": {"app": "other" if faulty else "train"}}
    terms = [{"labelSelector": selector, "topologyKey": "model"}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    cluster.pod("ml/alone", "h1", 5, 50, affinity=affinity)
    metadata = {"labels": {"app": "train"}}
    cluster.pod("ml/a", "a1", 10, 30, limits=ONE, affinity=preferring("h100"), metadata=metadata)
    return cluster


@scene("preference-violation", ["ml/a"], "first-available-per-node")
def first_available(faulty):
    cluster = two_nodes()
    models = ("H100", "A100") if faulty else ("A100", "H100")
    order = [selecting(f"{ATTRIBUTES}.productName == '{model}'") for model in models]
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"], claim={"wanted": {"firstAvailable": order}})
    return cluster


def preemption(cluster, victim_priority=5, **urgent):
    victim = cluster.pod("ml/victim", "a1", 5, limits={COUNTED: "2"}, priority=victim_priority)
    preemptor = cluster.pod("ml/urgent", "a1", 25, 40, limits=ONE, created=19, priority=9, **urgent)
    cluster.preempt(20, victim, preemptor)
    return cluster


@scene("needless-preemption", ["ml/victim", "ml/urgent"], "free-gpu")
def free_gpu_on_a_tainted_node(faulty):
    taints = [] if faulty else [{"key": "team", "effect": "NoSchedule"}]
    return preemption(counted_nodes(taints=taints)[0])


@scene("priority-inversion", ["ml/victim", "ml/urgent"], "equal-priority")
def victim_of_equal_priority(faulty):
    return preemption(counted_nodes(unschedulable=True)[0], 9 if faulty else 8)


@scene("wrong-victim", ["ml/victim", "ml/urgent"], "lower-priority")
def disruption_budget(faulty):
    cluster, _ = counted_nodes()
    cluster.pod("ml/cache", "h1", 5, 50, limits=ONE, metadata={"labels": {"app": "cache"}})
    selector = {"matchLabels": {"app": "other" if faulty else "cache"}}
    cluster.create(1, "PodDisruptionBudget", "ml/keep", spec={"selector": selector})
    return preemption(cluster)


@scene("wrong-victim", ["ml/victim", "ml/urgent"], "lower-priority")
def budget_covers_a_pod_that_was_labelled_later(faulty):
    cluster, _ = counted_nodes()
    cache = cluster.pod("ml/cache", "h1", 5, limits=ONE)
    cache["metadata"]["labels"] = {"app": "other" if faulty else "cache"}
    cluster.write(8, "patch", cache)
    cluster.finish(50, cache)
    selector = {"matchLabels": {"app": "cache"}}
    cluster.create(1, "PodDisruptionBudget", "ml/keep", spec={"selector": selector})
    return preemption(cluster)


@scene("ineligible-placement", ["ml/a"], "not-allowed")
def toleration_is_added_while_the_pod_waits(faulty):
    cluster, _ = counted_nodes(taints=[{"key": "team", "effect": "NoSchedule"}])
    tolerations = [{"key": "other" if faulty else "team", "operator": "Exists"}]
    cluster.pod("ml/a", "h1", 10, 30, limits=ONE, created=5, tolerations=tolerations)
    created = next(write[2] for write in cluster.writes if write[2]["kind"] == "Pod")
    del created["spec"]["tolerations"]
    return cluster


@pytest.mark.parametrize("name", SCENES)
def test_a_planted_fault_is_proven(name, tmp_path):
    write, finding = SCENES[name]
    assert found(tmp_path, write(True)) == [finding]


@pytest.mark.parametrize("name", SCENES)
def test_its_look_alike_is_innocent(name, tmp_path):
    assert found(tmp_path, SCENES[name][0](False)) == []


CAPACITY = f"device.capacity['{DRIVER}']"
EXPRESSIONS = {
    f"{ATTRIBUTES}.productName == 'A100'": True,
    f'device.attributes["{DRIVER}"]["productName"] != "A100"': False,
    f"device.driver == '{DRIVER}' && {ATTRIBUTES}.index >= 4": False,
    f"{ATTRIBUTES}.index < 2 || {ATTRIBUTES}.index > 2": True,
    f"{ATTRIBUTES}.productName in ['H100', 'L4']": False,
    f"!({ATTRIBUTES}.productName in ['H100', 'L4'])": True,
    f"{ATTRIBUTES}.productName.lowerAscii().matches('^h1')": False,
    f"{ATTRIBUTES}.productName.startsWith('H')": False,
    f"{ATTRIBUTES}.productName.endsWith('00') && {ATTRIBUTES}.productName.contains('1')": True,
    f"{CAPACITY}.memory.compareTo(quantity('40961Mi')) >= 0": False,
    f"{CAPACITY}.memory.isGreaterThan(quantity('42G'))": True,
    f"{ATTRIBUTES}.cuda.isLessThan(semver('8.0.0'))": False,
    f"has({ATTRIBUTES}.nvlink)": False,
    f"'uuid' in {ATTRIBUTES}": True,
    "device.attributes['other.example'].fast": False,
    f"{ATTRIBUTES}.nvlink == 'yes' && false": False,
    f"{ATTRIBUTES}.nvlink == 'yes'": None,
    f"{ATTRIBUTES}.index + 1 == 9": None,
    f"cel.bind(a, {ATTRIBUTES}, a.index == 9)": None,
    "(" * 5000: None,
}


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=range(len(EXPRESSIONS)))
def test_a_device_is_ineligible_only_if_its_selector_is_known_to_be_false(expression, tmp_path):
    cluster = Cluster()
    more = {
        "index": {"int": 1},
        "cuda": {"version": "8.0.0"},
        "other.example/fast": {"bool": False},
    }
    cluster.node("a1", [device("gpu-0", "GPU-a0", **more)])
    wanted = {"exactly": selecting(expression)}
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"], claim={"wanted": wanted})
    report = ask_files(tmp_path, {"audit.log": cluster.audit()})
    truth = EXPRESSIONS[expression]
    assert [f["check"] for f in report["findings"]] == ["ineligible-placement"] * (truth is False)
    assert coverage(report, "ineligible-placement")["runs_covered"] == (truth is not None)


def test_a_constraint_that_is_not_followed_leaves_a_preference_suspected(tmp_path):
    cluster, _ = counted_nodes()
    volumes = [{"persistentVolumeClaim": {"claimName": "data"}}]
    cluster.pod("ml/a", "a1", 10, 30, limits=ONE, affinity=preferring("h100"), volumes=volumes)
    assert [row[3] for row in found(tmp_path, cluster)] == ["suspected"]


def test_a_cordon_that_only_the_audit_logs_silence_keeps_proves_nothing(tmp_path):
    report = ask_files(tmp_path, {"audit.log": SCENES["cordon"][0](True).audit()})
    assert [f["confidence"] for f in report["findings"]] == ["suspected"]


def test_an_audit_log_that_begins_late_cannot_show_that_a_gpu_was_free(tmp_path):
    cluster, node = counted_nodes()
    cluster.pod("ml/old", "h1", 5, limits=ONE)
    cluster.write(100, "patch", node, subresource="status")
    cluster.pod("ml/a", "a1", 110, 130, limits=ONE, affinity=preferring("h100"))
    late = [
        line for line in cluster.audit().splitlines(True) if '"2026-03-01T10:00:0' not in line[-90:]
    ]
    report = ask_files(tmp_path, {"audit.log": "".join(late)})
    assert report["findings"] == []
    assert coverage(report, "preference-violation")["status"] == "not-checked"


def test_without_the_budgets_a_wrong_victim_is_only_suspected(tmp_path):
    cluster, _ = counted_nodes()
    cluster.pod("ml/cache", "h1", 5, 50, limits=ONE)
    report = ask_files(tmp_path, {"audit.log": preemption(cluster).audit()})
    assert [(f["check"], f["confidence"]) for f in report["findings"]] == [
        ("wrong-victim", "suspected")
    ]
    assert "pdb" in coverage(report, "wrong-victim")["reason"]


@pytest.mark.parametrize(("node", "confidence"), [("a1", "proven"), ("h1", "suspected")])
def test_running_is_believed_only_while_the_same_node_reports(node, confidence, tmp_path):
    cluster = two_nodes()
    cluster.pod("ml/a", "a1", 10, gpus=["gpu-0"])
    cluster.pod("ml/b", "a1", 20, gpus=["gpu-0"])
    cluster.pod("ml/later", node, 40)
    findings = ask_files(tmp_path, {"now.json": cluster.listing()})["findings"]
    assert [f["confidence"] for f in findings if f["check"] == "double-allocation"] == [confidence]
    assert any(f["confidence"] == "proven" for f in findings)


@pytest.mark.parametrize(
    ("last_seen", "wanted"), [(21, []), (35, ["proven"]), (None, ["suspected"])]
)
def test_only_the_device_settles_a_force_delete(last_seen, wanted, tmp_path):
    cluster = two_nodes()
    pod = cluster.pod("ml/a", "a1", 10, gpus=["gpu-0"], freed=20.2)
    pod["metadata"] |= {"deletionTimestamp": second(20), "deletionGracePeriodSeconds": 0}
    cluster.write(20, "delete", pod)
    cluster.pod("ml/b", "a1", 25, 50, gpus=["gpu-0"])
    rows = [(time, 100) for time in range(11, (last_seen or 0) + 1)]
    rows += [(time, 200) for time in range(26, 50)]
    table = "timestamp, gpu_uuid, pid, used_gpu_memory [MiB]\n" + "".join(
        f"2026/03/01 10:00:{time}.000, GPU-a0, {pid}, 900 MiB\n" for time, pid in sorted(rows)
    )
    files = {"audit.log": cluster.audit()} | ({"smi.csv": table} if last_seen else {})
    findings = ask_files(tmp_path, files)["findings"]
    assert [f["confidence"] for f in findings] == wanted
    assert all(f["cause"] == "force-delete" for f in findings)


@pytest.mark.parametrize("is_listed", [True, False])
def test_one_listing_raises_the_suspicion_of_a_leak(is_listed, tmp_path):
    cluster = two_nodes()
    pod = cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"], freed=1e7)
    if not is_listed:
        cluster.write(31, "delete", pod)
    cluster.pod("ml/later", "h1", 100, gpus=["gpu-0"])
    findings = ask_files(tmp_path, {"now.json": cluster.listing()})["findings"]
    assert [(f["check"], f["gpu"], f["confidence"]) for f in findings] == [
        ("leaked-lease", "gpu-0", "suspected")
    ]


def test_a_node_that_was_deleted_is_no_better_place(tmp_path):
    cluster, node = counted_nodes()
    cluster.write(2, "delete", node)
    cluster.pod("ml/a", "a1", 20, 30, limits=ONE, affinity=preferring("h100"))
    assert found(tmp_path, cluster) == []


def test_the_timeline_calls_a_renumbered_gpu_as_its_claim_does():
    logs = CORPUS / "kubernetes/double-devices-renumbered/logs"
    holds = ask("timeline", "--tz", "UTC", "--gpu", "gpu-a1/gpu-0", logs)["holds"]
    assert [(h["job"], h["gpu"], h.get("first_called")) for h in holds] == [
        ("vision/pretrain", "gpu-0", None),
        ("vision/evaluate", "gpu-1", "gpu-0"),
    ]
