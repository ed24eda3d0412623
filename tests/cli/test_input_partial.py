"""Rotations, copies and holes: what is there is used, and what is missing is never judged."""

import gzip

import pytest
from harness import ask, coverage, native, run, summary

BEFORE = """
    0 gpu gpu=g
    1 submit job=a
    1 assign job=a gpu=g
"""
BETWEEN = "50 end job=a"
AFTER = """
    100 submit job=b
    100 assign job=b gpu=g
    200 end job=b
"""
CLASH = [("double-allocation", ["b", "a"], "g", "proven")]


def folder(tmp_path, files):
    for name, scene in files.items():
        (tmp_path / name).write_bytes(scene if isinstance(scene, bytes) else native(scene).encode())
    return tmp_path


@pytest.mark.parametrize(
    "names",
    [
        ["m.log.2", "m.log.1", "m.log"],
        ["m.log.11.gz", "m.log.10", "m.log.9"],
        ["m.2.log", "m.1.log", "m.log"],
        ["m.log.1", "m.log.2", "m.log.3"],
    ],
)
def test_a_missing_rotation_is_a_gap(tmp_path, names):
    assert (
        ask("check", folder(tmp_path, dict(zip(names, [BEFORE, BETWEEN, AFTER], strict=True))))[
            "verdict"
        ]
        == "clean"
    )
    (tmp_path / names[1]).unlink()
    report = ask("check", tmp_path)
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert coverage(report, "double-allocation")["status"] == "partial"
    assert "a rotation is missing" in run("check", tmp_path).stderr


def test_a_missing_day_is_a_gap(tmp_path):
    days = {"m.log-20260226": "", "m.log-20260227": "", "m.log-20260228": BEFORE}
    assert ask("check", folder(tmp_path, {**days, "m.log-20260302": AFTER}))["findings"] == []
    (tmp_path / "m.log-20260302").rename(tmp_path / "m.log-20260301")
    assert summary(ask("check", tmp_path)) == CLASH


@pytest.mark.parametrize(
    "names", [["m.log.1", "m.log"], ["Log.old", "Log"], ["m.log.2", "m.log", "m.log.1"]]
)
def test_a_clash_across_whole_rotations_is_proven(tmp_path, names):
    assert (
        summary(ask("check", folder(tmp_path, dict(zip(names, [BEFORE, AFTER, ""], strict=False)))))
        == CLASH
    )


def test_a_holder_that_vanishes_between_unrelated_names_is_a_gap(tmp_path):
    done = run("check", folder(tmp_path, {"old": BEFORE, "new": AFTER}), status=3)
    assert "does not carry on from" in done.stderr
    assert summary(ask("check", folder(tmp_path, {"new": AFTER + "300 end job=a"}))) == CLASH


def test_an_impossible_story_shows_a_hole_between_whole_rotations(tmp_path):
    files = {"m.log.1": BEFORE, "m.log": AFTER + "300 assign job=a gpu=g"}
    report = ask("check", folder(tmp_path, files))
    assert (report["verdict"], report["findings"]) == ("unknown", [])


@pytest.mark.parametrize("kept", [20, -9])
def test_a_cut_rotation_is_followed_by_a_gap(tmp_path, kept):
    packed = gzip.compress(native(BETWEEN).encode()[:-1])
    report = ask(
        "check", folder(tmp_path, {"m.log.2": BEFORE, "m.log.1.gz": packed[:kept], "m.log": AFTER})
    )
    assert (report["verdict"], report["findings"]) == ("unknown", [])


def test_a_copy_that_covers_the_missing_rotation_leaves_no_gap(tmp_path):
    files = {"m.log.2": BEFORE, "m.log": AFTER, "backup": BEFORE + AFTER}
    assert summary(ask("check", folder(tmp_path, files))) == CLASH


def test_a_copy_of_the_later_file_does_not_hide_the_hole(tmp_path):
    files = {"m.log.2": BEFORE, "m.log": AFTER + "300 end job=a", "backup": AFTER}
    assert ask("check", folder(tmp_path, files))["findings"] == []


def test_another_log_that_runs_through_the_hole_does_not_fill_it(tmp_path):
    files = {
        "m.log.2": BEFORE + "1 lease job=a gpu=g expires=20",
        "m.log": "100 release job=a gpu=g",
        "other.log": "0 gpu gpu=h\n60 health gpu=h healthy=false\n300 health gpu=h healthy=true",
    }
    assert ask("check", folder(tmp_path, files))["findings"] == []


def test_an_instant_that_is_split_keeps_its_order_and_its_repeats(tmp_path):
    first = (
        "0 gpu gpu=g\n1 assign job=a gpu=g\n1 lease job=a gpu=g expires=99\n1 release job=a gpu=g"
    )
    second = "1 lease job=a gpu=g expires=99\n9 end job=a\n30 gpu gpu=h"
    report = ask("check", folder(tmp_path, {"m.log.1": first, "m.log": second}))
    assert summary(report) == [("leaked-lease", ["a"], "g", "proven")]


def test_a_filtered_copy_adds_nothing(tmp_path):
    whole = "0 gpu gpu=g\n1 submit job=a\n1 submit job=b\n1 assign job=a gpu=g\n1 end job=a\n2 end job=b"
    filtered = (
        "\n".join(line for line in whole.splitlines() if "job=b" not in line) + "\n2 gpu gpu=h"
    )
    assert (
        ask("check", folder(tmp_path, {"whole": whole, "filtered": filtered}))["totals"]["runs"]
        == 1
    )


@pytest.mark.parametrize(("other_gpu", "confidence"), [("g12", "suspected"), ("g2", "proven")])
def test_a_last_line_that_may_be_cut_proves_nothing(other_gpu, confidence):
    log = native(f"0 gpu gpu={other_gpu}\n1 assign job=a gpu=g1\n9 assign job=b gpu=g1").rstrip()
    assert summary(ask("check", "-", stdin=log)) == [
        ("double-allocation", ["b", "a"], "g1", confidence)
    ]


def test_the_order_of_the_arguments_does_not_show(tmp_path):
    folder(tmp_path, {"m.log.1": BEFORE, "m.log": AFTER})
    paths = [tmp_path / "m.log", tmp_path / "m.log.1"]
    assert ask("check", *paths) == ask("check", *reversed(paths))
