"""HTCondor's files with parts repeated, cut off or lost, and records that do not add up."""

from dataclasses import replace

import pytest
from batch import epoch, malformed
from condor import (
    LEGACY,
    A,
    B,
    Run,
    answer,
    as_json,
    as_xml,
    ended,
    epochs,
    event,
    event_ads,
    event_log,
    history,
    job_ad,
    long_ad,
    machine,
    properties,
    slot_poll,
    start_log,
    started,
    user_log,
)
from harness import ask, at, coverage, proven, run, summary

HOLDER = Run("1.0", 10, 200)
NEWCOMER = Run("2.0", 150, 300, slot="slot1_2@ep1.test")
CLASH = ("double-allocation", ["2.0", "1.0"], A, "proven")
RESTARTED = [
    Run("3.0", 20, 40, (B,), "slot1_3@ep1.test", evicted=1022),
    Run("3.0", 40, 90, (B,), "slot1_3@ep1.test", number=2),
]


def clashes(folder, **files):
    return answer(
        "check", folder, "--only", "double-allocation", slots=machine(gpus=(A, B)), **files
    )


def warnings(folder):
    return run("check", "--tz", "UTC", folder).stderr


FORMS = {
    "text": event_log,
    "json": lambda *runs: as_json(event_ads(*runs)),
    "xml": lambda *runs: as_xml(event_ads(*runs)),
    "epochs": epochs,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("length", [9, 40])
def test_a_repeated_block_is_no_second_run(tmp_path, form, length):
    lines = FORMS[form](HOLDER, NEWCOMER, *RESTARTED).splitlines(keepends=True)
    whole = 0
    for first in range(0, len(lines), 7):
        report = clashes(tmp_path, log="".join(lines[: first + length] + lines[first:]))
        assert all(set(finding["jobs"]) == set(CLASH[1]) for finding in proven(report)), first
        # A seam within one record may leave no whole copy of it, and that is then reported.
        is_whole = (summary(report), report["totals"]["runs"]) == ([CLASH], 4)
        assert is_whole or malformed(report), first
        whole += is_whole
    assert whole > len(lines) / 7 / 2


def test_a_json_record_without_its_end_costs_only_itself(tmp_path):
    text = as_json(event_ads(HOLDER, NEWCOMER)).replace("}\n", "", 1)
    report = clashes(tmp_path, log=text)
    assert (summary(report), malformed(report)) == ([CLASH], 1)


def test_one_hold_that_two_files_put_on_different_slots(tmp_path):
    elsewhere = replace(HOLDER, slot=NEWCOMER.slot)
    report = clashes(tmp_path, log=event_log(HOLDER), ads=history(elsewhere))
    assert (report["totals"]["runs"], report["findings"]) == (1, [])


def test_a_job_does_not_clash_with_its_own_next_run(tmp_path):
    first = Run("1.0", 10, 300)
    second = Run("1.0", 100, 200, slot="slot1_2@ep1.test", number=2)
    assert not proven(
        clashes(
            tmp_path,
            log=started(first) + started(second) + ended(second) + started(first) + ended(first),
        )
    )


def test_a_log_that_stands_twice_still_proves_its_clash(tmp_path):
    report = clashes(tmp_path, log=2 * event_log(HOLDER, NEWCOMER, *RESTARTED))
    assert (summary(report), report["totals"]["runs"]) == ([CLASH], 4)


def test_two_starts_in_one_second_are_two_runs(tmp_path):
    failed = Run("1.0", 10, 10, evicted=1005)
    log = started(failed) + ended(failed) + started(HOLDER) + ended(HOLDER)
    report = clashes(tmp_path, log=log + user_log(Run("2.0", 250, 300, slot=NEWCOMER.slot)))
    assert (report["totals"]["runs"], report["findings"]) == (3, [])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda start: start | {"MyType": "JobTerminatedEvent"}, "EventTypeNumber disagree"),
        (lambda start: start | {"GPUs": 2}, "lists only 1 of 2 GPUs"),
    ],
    ids=["type", "count"],
)
@pytest.mark.parametrize("form", [as_json, as_xml])
def test_an_event_that_contradicts_itself_is_named(tmp_path, form, change, complaint):
    submit, start, end = event_ads(HOLDER)
    assert malformed(clashes(tmp_path, log=form([submit, change(start), end]))) == 1
    assert complaint in warnings(tmp_path)


def test_a_start_that_runs_into_another_keeps_its_own_gpu(tmp_path):
    other = replace(NEWCOMER, gpus=(B,))
    torn = started(other).removesuffix("...\n") + started(HOLDER).split("\n", 1)[1]
    report = clashes(tmp_path, log=started(HOLDER) + torn + ended(HOLDER))
    assert malformed(report) and not report["findings"]


@pytest.mark.parametrize(("offered", "clash"), [(2, ["proven"]), (4, [])])
def test_a_repeated_inventory_keeps_the_sharing(tmp_path, offered, clash):
    gpus = [(-99, f"machine resource GPUs has property ad G={properties(g)}") for g in (A, B)]
    log = start_log(*gpus, *gpus, (-99, f"Local machine resource GPUs = {offered}"))
    files = {"StartLog": log, "log": user_log(HOLDER, NEWCOMER)}
    report = answer("check", tmp_path, "--only", "double-allocation", **files)
    assert [finding["confidence"] for finding in report["findings"]] == clash


@pytest.mark.parametrize(
    ("code", "seconds", "confidence"),
    [(40, 100, "proven"), (63, 400, "proven"), (63, 100, "suspected")],
    ids=["file-transfer", "after-its-end", "while-it-runs"],
)
def test_an_unknown_event_about_a_live_job(tmp_path, code, seconds, confidence):
    steps = [
        (10, started(HOLDER)),
        (200, ended(HOLDER)),
        (seconds, event(code, "1.0", seconds, "New")),
    ]
    report = clashes(tmp_path, a="".join(text for _, text in sorted(steps)), b=event_log(NEWCOMER))
    assert [finding["confidence"] for finding in report["findings"]] == [confidence]
    is_named = "/a:8: an event of an unknown type" in warnings(tmp_path)
    assert is_named == (confidence == "suspected")
    assert (coverage(report, "double-allocation")["status"] == "partial") == is_named


def test_a_run_that_ends_on_another_gpu_proves_nothing(tmp_path):
    log = started(replace(HOLDER, gpus=(B,))) + ended(HOLDER)
    report = clashes(tmp_path, a=log, b=event_log(NEWCOMER))
    assert report["findings"] and not proven(report)
    assert "/a:8: the job ends on other GPUs" in warnings(tmp_path)


@pytest.mark.parametrize(("polled_on", "expected"), [(A, [CLASH]), (B, [])])
def test_an_end_without_a_start_is_of_the_run_on_the_same_gpu(tmp_path, polled_on, expected):
    poll = slot_poll(replace(HOLDER, gpus=(polled_on,)), 20, 0.5)
    other = replace(NEWCOMER, end=190)
    report = clashes(tmp_path, poll=poll, a=ended(HOLDER), b=event_log(other))
    assert summary(report) == expected


@pytest.mark.parametrize("skipped", [False, True])
def test_a_job_that_ends_and_never_started(tmp_path, skipped):
    log = event_log(HOLDER) + event(0, "7.0", 300, "Job submitted")
    log += event(46, "7.0", 900, "Dataflow job was skipped.") * skipped
    report = clashes(tmp_path, log=log + event(5, "7.0", 900, "Job terminated."))
    assert report["verdict"] == ("clean" if skipped else "unknown")
    assert ("no file shows where or when it started" in warnings(tmp_path)) != skipped


def test_a_job_that_does_nothing_needs_no_start(tmp_path):
    no_op = event(0, "0.0", 300, "Job submitted") + event(5, "0.0", 300, "Job terminated.")
    assert (
        coverage(clashes(tmp_path, log=event_log(HOLDER) + no_op), "double-allocation")["status"]
        == "checked"
    )


def test_a_history_without_start_times_is_not_clean(tmp_path):
    times = dict.fromkeys(["JobCurrentStartDate", "JobCurrentStartExecutingDate"])
    report = clashes(tmp_path, log=event_log(HOLDER), ads=history(replace(NEWCOMER, ad=times)))
    assert report["verdict"] == "unknown"
    assert coverage(report, "double-allocation")["runs_covered"] == 1


def test_a_file_with_nothing_about_jobs_is_named(tmp_path):
    report = clashes(tmp_path, log=event_log(HOLDER), ep=event(100, "1.0", 5, "Startd started"))
    assert "/ep:1: no record in this file" in coverage(report, "double-allocation")["reason"]


UNMEASURED = Run("1.0", 10, 400, usage=None)
MEASURED = Run("2.0", 500, 900)


def missing_figures(folder, text):
    report = answer("check", folder, "--only", "usage-missing", ads=text)
    return [finding["jobs"] for finding in proven(report)]


def test_a_lone_ad_must_show_that_it_is_whole(tmp_path):
    ad = job_ad(UNMEASURED, JobStatus=4, LastRemoteHost='"slot1_1@ep1"', CompletionDate=epoch(400))
    assert missing_figures(tmp_path, long_ad(ad)) == [["1.0"]]
    in_order = dict(sorted((ad | {"TargetType": '"Machine"'}).items(), key=lambda a: a[0].lower()))
    assert missing_figures(tmp_path, long_ad(in_order).rstrip() + "\n") == [["1.0"]]
    assert missing_figures(tmp_path, long_ad(ad).rstrip() + "\n") == []
    assert "ads:1: no blank line or *** ends this ad" in warnings(tmp_path)


def test_an_ad_without_its_beginning_is_not_used(tmp_path):
    def ad(run):
        first = {"GPUsAverageUsage": 0.5, "Cmd": '"train"'}
        end = {"JobStatus": 4, "LastRemoteHost": '"slot1_1@ep1"', "CompletionDate": epoch(run.end)}
        return long_ad(first | job_ad(run, **end), "*** Offset = 0")

    text = ad(MEASURED).split("\n", 2)[2] + ad(UNMEASURED)
    assert missing_figures(tmp_path, text) == [["1.0"]]
    assert "ads:1: the beginning of this ad is cut off" in warnings(tmp_path)


def test_two_ads_that_run_together_are_not_used(tmp_path):
    text = history(HOLDER, replace(NEWCOMER, gpus=(B,))).replace("*** Offset = 0\n", "", 1)
    assert clashes(tmp_path, ads=text)["totals"]["runs"] == 0
    assert "ads:1: this ad has two values of ClusterId" in warnings(tmp_path)


@pytest.mark.parametrize(("loses_lines", "expected"), [(False, [["2.0"]]), (True, [])])
def test_a_json_log_that_loses_lines_may_have_lost_a_figure(tmp_path, loses_lines, expected):
    ads = event_ads(HOLDER, MEASURED)
    del ads[-1]["GpusAverageUsage"]
    text = as_json(ads)
    if loses_lines:
        text = text.replace('  "SubmitHost"', '  "Submit', 2).replace(
            '  "Submit:', '  "SubmitHost":', 1
        )
    assert missing_figures(tmp_path, text) == expected


def test_a_clock_that_was_reset_to_1970_does_not_date_the_other_logs(tmp_path):
    early = "01/01/70 00:00:09 ** condor_startd (CONDOR_STARTD) STARTING UP\n"
    (tmp_path / "StartLog").write_text(early + start_log())
    (tmp_path / "log").write_text(user_log(HOLDER, form=LEGACY))
    (hold,) = ask("timeline", "--tz", "UTC", tmp_path)["holds"]
    assert hold["start"] == at(10)
