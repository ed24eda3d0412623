"""Daylight saving, clock steps and late lines, in logs whose lines are events."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from harness import ask, coverage, native, run, summary

AMSTERDAM = ["--tz", "Europe/Amsterdam"]


def local(day, scene):
    return "".join(f"{day}T{line.strip()}\n" for line in scene.strip().splitlines())


def spans(*args, **options):
    return [
        (hold["start"][11:16], hold["end"][11:16])
        for hold in ask("timeline", *args, **options)["holds"]
    ]


FIRST_PASS = local("2026-10-25", "01:50:00 assign job=a gpu=g\n02:40:00 end job=a")
SECOND_PASS = local("2026-10-25", "02:10:00 assign job=b gpu=g\n03:10:00 end job=b")


def test_a_step_back_settles_the_repeated_hour():
    assert spans("-", *AMSTERDAM, stdin=FIRST_PASS + SECOND_PASS) == [
        ("23:50", "00:40"),
        ("01:10", "02:10"),
    ]


def test_the_step_may_fall_between_two_rotations(tmp_path):
    (tmp_path / "m.log.1").write_text(FIRST_PASS)
    (tmp_path / "m.log").write_text(SECOND_PASS)
    assert ask("check", tmp_path, *AMSTERDAM)["verdict"] == "clean"


def test_an_overlap_that_the_repeated_hour_could_explain_is_suspected(tmp_path):
    (tmp_path / "one").write_text(FIRST_PASS)
    (tmp_path / "two").write_text(SECOND_PASS)
    assert summary(ask("check", tmp_path, *AMSTERDAM)) == [
        ("double-allocation", ["b", "a"], "g", "suspected")
    ]
    assert summary(ask("check", tmp_path, "--tz", "UTC")) == [
        ("double-allocation", ["b", "a"], "g", "proven")
    ]


def test_a_clash_in_the_first_pass_is_proven_once_the_step_is_seen():
    log = local(
        "2026-10-25", "02:10:00 assign job=a gpu=g\n02:20:00 assign job=b gpu=g\n02:30:00 end job=a"
    )
    report = ask("check", "-", *AMSTERDAM, stdin=log + local("2026-10-25", "02:05:00 end job=b"))
    assert summary(report) == [("double-allocation", ["b", "a"], "g", "proven")]


@pytest.mark.parametrize(
    ("day", "end", "confidences"), [("03-29", "01", []), ("10-25", "02", ["suspected"])]
)
def test_a_change_of_the_clocks_proves_no_leak(day, end, confidences):
    scene = f"01:00:00 assign job=a gpu=g\n01:00:00 lease job=a gpu=g\n{end}:59:59 end job=a\n03:00:00 release gpu=g"
    report = ask("check", "-", *AMSTERDAM, stdin=local(f"2026-{day}", scene))
    assert [finding["confidence"] for finding in report["findings"]] == confidences


def test_the_assumed_zone_is_stated():
    done = run("check", "-", stdin=FIRST_PASS)
    assert "UTC is assumed" in done.stderr
    assert "local times taken as UTC" in done.stdout


def test_a_late_line_is_put_in_its_place():
    log = native("0 assign job=a gpu=g\n11 assign job=b gpu=g\n10 end job=a\n20 end job=b")
    assert "out of time order" in run("check", "-", stdin=log, status=0).stderr


@pytest.mark.parametrize(
    ("end", "confidence"), [("30 end job=a", "suspected"), ("30 gpu gpu=h", "proven")]
)
def test_an_overlap_against_the_order_of_lines_is_suspected(end, confidence):
    log = native(f"0 assign job=a gpu=g\n{end}\n10 assign job=b gpu=g\n90 end job=b")
    assert summary(ask("check", "-", stdin=log)) == [
        ("double-allocation", ["b", "a"], "g", confidence)
    ]


def test_a_clock_step_keeps_the_order_of_lines():
    log = native(
        "0 gpu gpu=g\n100 assign job=a gpu=g\n70 end job=a\n71 assign job=b gpu=g\n200 end job=b"
    )
    assert "-:3: the clock steps back by at least 30 s" in run("check", "-", stdin=log).stderr
    report = ask("check", "-", stdin=log)
    assert (report["findings"], coverage(report, "double-allocation")["status"]) == ([], "partial")


@pytest.mark.parametrize(
    "arrange", [lambda lines: lines[::-1], lambda lines: lines[3:] + lines[:4]]
)
def test_a_log_printed_backwards_or_joined_in_the_wrong_order(arrange):
    scene = "0 gpu gpu=g\n1 assign job=a gpu=g\n60 end job=a\n60 assign job=b gpu=g\n120 end job=b\n130 gpu gpu=h"
    log = "".join(arrange(native(scene).splitlines(True)))
    assert spans("-", stdin=log) == [("10:00", "10:01"), ("10:01", "10:02")]
    run("check", "-", stdin=log, status=0)


@pytest.mark.parametrize(
    "zone, change",
    [
        ("Europe/Amsterdam", "2026-03-29T01:00Z"),
        ("Europe/Amsterdam", "2026-10-25T01:00Z"),
        ("Pacific/Chatham", "2026-09-26T14:00Z"),  # at 02:45 local time
        ("Australia/Lord_Howe", "2026-04-04T15:00Z"),  # by half an hour
    ],
)
def test_a_table_across_a_change_of_the_clocks(zone, change):
    """A time that has two readings is shown as the first."""
    moments = [datetime.fromisoformat(change) + timedelta(seconds=431 * n) for n in range(-25, 25)]
    walls = [moment.astimezone(ZoneInfo(zone)).replace(fold=0) for moment in moments]
    table = "JobID|State|Start|End|NodeList|AllocTRES\n" + "".join(
        f"{job}|RUNNING|{wall:%Y-%m-%dT%H:%M:%S}|Unknown|n{job}|gres/gpu=1\n"
        for job, wall in enumerate(walls, 1)
    )
    holds = ask("timeline", "--tz", zone, "-", stdin=table)["holds"]
    assert {
        int(hold["job"]): datetime.fromisoformat(hold["start"]).timestamp() for hold in holds
    } == {job: wall.timestamp() for job, wall in enumerate(walls, 1)}
