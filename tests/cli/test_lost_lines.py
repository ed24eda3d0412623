"""A native log whose story shows that a line is missing, or that names a run long forgotten."""

import pytest
from harness import ask, coverage, native, summary

LEASED = """
0 assign job=a gpu=g0
0 lease job=a gpu=g0
{release}
60 assign job=b gpu=g0
60 lease job=b gpu=g0
120 end job=b
120 release job=b gpu=g0
{again}
180 end job=a
"""
UNLEASED = """
0 submit job=a gpus={gpus}
0 assign job=a gpu=g0
60 assign job=b gpu=g0
120 end job=b
{again}
180 end job=a
"""
RELEASE = "60 release job=a gpu=g0"


def check(tmp_path, scene, only):
    (tmp_path / "log").write_text(native(scene))
    return ask("check", "--only", only, tmp_path / "log")


def confidences(report):
    return [confidence for *_, confidence in summary(report)]


@pytest.mark.parametrize(
    "scene",
    [
        LEASED.format(release=RELEASE, again="120 assign job=a gpu=g0"),
        LEASED.format(release=RELEASE, again="120 assign job=a gpu=g1"),
        UNLEASED.format(gpus=1, again="120 assign job=a gpu=g0"),
        UNLEASED.format(gpus=1, again="120 assign job=a gpu=g1"),
    ],
    ids=["same-gpu", "other-gpu", "no-leases", "no-leases-other-gpu"],
)
def test_a_job_that_starts_again_had_stopped(tmp_path, scene):
    report = check(tmp_path, scene, "double-allocation")
    assert (confidences(report), report["verdict"]) == (["suspected"], "unknown")
    assert "a line seems to be lost" in coverage(report, "double-allocation")["reason"]
    assert any("02:00.000Z assign job=a" in e["text"] for e in report["findings"][0]["evidence"])


@pytest.mark.parametrize(
    "scene",
    [
        LEASED.format(release=RELEASE, again=""),
        LEASED.format(release=RELEASE, again="120 preempt job=a\n120 assign job=a gpu=g0"),
        UNLEASED.format(gpus=2, again="120 assign job=a gpu=g1"),
    ],
    ids=["released-too-early", "stopped-later", "grows"],
)
def test_a_holder_whose_own_stop_is_seen_later(tmp_path, scene):
    assert confidences(check(tmp_path, scene, "double-allocation")) == ["proven"]


@pytest.mark.parametrize(
    ("again", "confidence"), [("", "proven"), ("90 assign job=a gpu=g0", "suspected")]
)
def test_a_lost_stop_is_no_lost_lease(tmp_path, again, confidence):
    scene = f"0 assign job=a gpu=g0\n0 lease job=a gpu=g0\n{RELEASE}\n{again}\n180 end job=a"
    assert confidences(check(tmp_path, scene, "missing-lease")) == [confidence]


@pytest.mark.parametrize(
    ("head", "confidence"),
    [("0 submit job=a", "proven"), ("0 gpu gpu=g0", "proven"), ("", "suspected")],
)
def test_a_lease_may_precede_the_first_line(tmp_path, head, confidence):
    scene = f"{head}\n0 assign job=a gpu=g0\n50 end job=a\n60 lease job=b gpu=g1"
    assert confidences(check(tmp_path, scene, "missing-lease")) == [confidence]


@pytest.mark.parametrize("runs_between", [0, 9000])
@pytest.mark.parametrize(
    ("life", "expected"),
    [
        ("0 assign job=a gpu=g1\n50 end job=a", ["proven"]),
        ("0 submit job=a gpus=0\n0 assign job=a nodes=n1:0\n50 end job=a", []),
        ("0 submit job=a gpus=0", []),
        ("0 submit job=a", ["suspected"]),
        ("", ["suspected"]),
    ],
    ids=["gpu-run", "cpu-run", "cpu-job-waiting", "never-ran", "never-seen"],
)
def test_only_a_gpu_run_needs_a_figure(tmp_path, life, expected, runs_between):
    others = "".join(f"60 assign job={n} gpu=g0\n60 end job={n}\n" for n in range(runs_between))
    report = check(tmp_path, f"{life}\n{others}70 usage job=a", "usage-missing")
    assert confidences(report) == expected
