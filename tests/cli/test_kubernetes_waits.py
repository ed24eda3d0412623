"""Why pods wait."""

import pytest
from harness import CORPUS, ask, run
from kubernetes import COUNTED, Cluster, ask_files, device, preferring

ONE = {COUNTED: "1"}


def spans_of(report, job):
    return [span for wait in report["waits"] if wait["job"] == job for span in wait["spans"]]


def spans_in_corpus(case, job):
    return spans_of(ask("waits", "--tz", "UTC", CORPUS / "kubernetes" / case / "logs"), job)


@pytest.mark.parametrize(
    ("freed", "reasons"), [(33, ["gpus-busy"]), (60, ["gpus-busy", "leaked-gpu"])]
)
def test_a_claim_is_a_leak_only_after_the_grace_time(freed, reasons, tmp_path):
    cluster = Cluster()
    cluster.node("a1", [device("gpu-0", "GPU-a0")])
    cluster.pod("ml/a", "a1", 10, 30, gpus=["gpu-0"], freed=freed)
    cluster.pod("ml/b", "a1", freed + 1, 90, gpus=["gpu-0"], created=15)
    report = ask_files(tmp_path, {"audit.log": cluster.audit()}, "waits")
    assert [span["reason"] for span in spans_of(report, "ml/b")] == reasons


def test_a_node_whose_pods_are_not_all_known_is_not_called_reserved(tmp_path):
    cluster = Cluster()
    cluster.node("a1", counted={COUNTED: "2"})
    cluster.node("h1", counted=ONE, labels={"model": "h100"})
    cluster.pod("ml/a", "a1", 60, 90, limits=ONE, created=10, affinity=preferring("h100"))
    report = ask_files(tmp_path, {"now.json": cluster.listing()}, "waits")
    [span] = spans_of(report, "ml/a")
    assert span["reason"] == "unknown" and "audit log" in span["message"]


def test_a_preemptor_waits_for_its_victim_to_leave():
    [span] = spans_in_corpus("preempt-two-for-one", "serving/urgent")
    assert "had been preempted, and was given time to leave" in span["message"]


def test_a_claim_spares_a_lower_pod():
    [span] = spans_in_corpus("preempt-never-dra", "serving/urgent")
    assert span["reason"] == "not-preempted" and "ResourceClaim" in span["message"]


def test_explain_shows_the_booking_and_the_audited_request():
    logs = CORPUS / "kubernetes/double-devices-renumbered/logs"
    text = run("explain", "--job", "vision/pretrain", "--tz", "UTC", logs, status=0).stdout
    assert text.count("was booked on") == 1 and "was booked on gpu-a1/gpu-0" in text
    assert '... "requestURI":"/api/v1/namespaces/vision/pods/pretrain/status"' in text
