"""Stamps whose zone is only assumed prove nothing against stamps that have one."""

import pytest
from batch import epoch, local
from condor import Run, history, machine, slot_poll, user_log
from harness import ask, coverage, native, summary

HOLDER = "10 assign job=a gpu=g0\n200 end job=a"
NEWCOMER = "150 assign job=b gpu=g0\n300 end job=b"
ELSEWHERE = "".join(f"{n}0 assign job=e{n} gpu=g1\n{n}5 end job=e{n}\n" for n in range(1, 9))


def zoneless(scene):
    return native(scene).replace("Z ", " ")


def check(folder, *options, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return ask("check", "--only", "double-allocation", *options, folder)


def confidences(report):
    return [confidence for *_, confidence in summary(report)]


@pytest.mark.parametrize(
    ("first", "second", "options", "confidence"),
    [
        (zoneless, native, [], "suspected"),
        (native, zoneless, [], "suspected"),
        (zoneless, native, ["--tz", "UTC"], "proven"),
        (zoneless, zoneless, [], "proven"),
        (zoneless, zoneless, ["--tz", "one=UTC"], "suspected"),
    ],
)
def test_a_clash_between_two_files(tmp_path, first, second, options, confidence):
    report = check(tmp_path, *options, one=first(HOLDER), two=second(NEWCOMER))
    assert confidences(report) == [confidence]
    reason = coverage(report, "double-allocation")["reason"] or ""
    assert ("is only assumed" in reason) == (confidence == "suspected")


@pytest.mark.parametrize(("own", "other"), [(zoneless, native), (native, zoneless)])
def test_a_clash_within_one_file_stays_proven(tmp_path, own, other):
    clash = "10 assign job=a gpu=g0\n150 assign job=b gpu=g0\n200 end job=a\n300 end job=b"
    assert confidences(check(tmp_path, one=own(clash), two=other(ELSEWHERE))) == ["proven"]


FIRST, SECOND = Run("1.0", 10, 200), Run("2.0", 150, 300, slot="slot1_2@ep1.test")


@pytest.mark.parametrize(
    ("options", "confidence"), [([], "suspected"), (["--tz", "UTC"], "proven")]
)
def test_a_log_in_local_time_against_ads_in_epoch_seconds(tmp_path, options, confidence):
    report = check(tmp_path, *options, log=user_log(FIRST), ads=history(SECOND), slots=machine())
    assert confidences(report) == [confidence]


def test_nor_does_it_prove_that_a_figure_is_a_sharers(tmp_path):
    check(tmp_path, log=user_log(FIRST), ads=history(SECOND), slots=machine())
    report = ask("check", "--only", "usage-wrong", tmp_path)
    assert confidences(report) == ["suspected", "suspected"]


def test_a_zone_that_the_files_reveal_is_no_guess(tmp_path):
    report = check(tmp_path, log=user_log(FIRST), ads=history(FIRST, SECOND), slots=machine())
    assert confidences(report) == ["proven"]


@pytest.mark.parametrize(
    ("options", "confidence"), [([], "suspected"), (["--tz", "UTC"], "proven")]
)
def test_a_run_that_only_a_polls_local_stamp_shows_alive(tmp_path, options, confidence):
    ad = slot_poll(FIRST, 190, 0.5).replace(f"MyCurrentTime = {epoch(190)}\n", "")
    poll = local(190, "%Y-%m-%dT%H:%M:%S\n") + ad
    report = check(tmp_path, *options, poll=poll, ads=history(SECOND), slots=machine())
    assert confidences(report) == [confidence]
