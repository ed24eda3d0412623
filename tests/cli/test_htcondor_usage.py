"""Each way in which GPUsAverageUsage goes wrong, beside a run that only looks like it."""

from dataclasses import replace

import pytest
from condor import (
    A,
    B,
    Run,
    answer,
    epochs,
    findings,
    history,
    machine,
    queue,
    slot_poll,
    start_log,
    user_log,
)
from harness import ask, coverage, native, run

SOUND = Run("1.0", 100, 200)
NOTHING = replace(SOUND, usage=None, reported=False)
EARLIER = Run("2.0", 20, 100)
REFUSAL = "slot1: State change: claiming protocol failed"
RESTART = "STARTD_CRON job GPUs_MONITOR started. pid=9"


def missing(cause):
    return [("usage-missing", ["1.0"], cause, "proven")]


def wrong(cause, confidence="proven"):
    return [("usage-wrong", ["1.0"], cause, confidence)]


def polls(*readings, of=SOUND):
    return "".join(slot_poll(of, *reading) for reading in readings)


def test_no_update_during_the_run(tmp_path):
    files = {"ads": epochs(NOTHING), "slots": polls((198, 0.8))}
    assert findings(tmp_path, **files) == missing("no-update-during-run")
    text = run("check", "--tz", "UTC", tmp_path).stdout
    assert "the slot's is 0.800" in text and "UPDATE_INTERVAL" in text and "most likely" not in text


def test_from_ads_alone_the_cause_is_likely_and_says_what_to_collect(tmp_path):
    assert findings(tmp_path, ads=history(NOTHING)) == missing("no-update-during-run")
    text = run("check", "--tz", "UTC", tmp_path).stdout
    assert "most likely" in text and "condor_status -direct" in text


def test_a_pool_without_a_monitor_misses_nothing(tmp_path):
    assert findings(tmp_path, log=user_log(NOTHING)) == []
    assert coverage(answer("check", tmp_path), "usage-missing")["status"] == "not-checked"


@pytest.mark.parametrize(("now", "found"), [(2000, missing("no-update-during-run")), (200, [])])
def test_a_running_job_gets_time_for_its_first_value(tmp_path, now, found):
    assert findings(tmp_path, queue=queue(now, NOTHING), slots=polls((now, 0.8))) == found


@pytest.mark.parametrize(("value", "found"), [(0.3, wrong("no-update-during-run")), (0.7, [])])
def test_a_value_from_early_in_the_run(tmp_path, value, found):
    files = {"ads": epochs(replace(SOUND, usage=value)), "slots": polls((120, value), (198, 0.8))}
    assert findings(tmp_path, **files) == found


def test_an_early_slot_value_contradicts_nothing(tmp_path):
    assert findings(tmp_path, ads=epochs(SOUND), slots=polls((120, 0.1))) == []


def test_a_poll_may_lack_the_time_of_the_last_report(tmp_path):
    undated = polls((198, 0.8)).replace("LastUpdate", "Other")
    assert findings(tmp_path, ads=epochs(SOUND), slots=polls((120, 0.8)) + undated) == []


def test_the_tolerance_is_for_each_gpu(tmp_path):
    pair = replace(SOUND, gpus=(A, B), usage=1.4)
    assert findings(tmp_path, ads=epochs(pair), slots=polls((120, 1.4), (198, 1.6), of=pair)) == []


@pytest.mark.parametrize(("reported", "found"), [(False, wrong("reused-claim")), (True, [])])
def test_zero_on_a_reused_claim_and_a_job_that_was_idle(tmp_path, reported, found):
    zero = replace(SOUND, usage=0.0, reported=reported)
    assert findings(tmp_path, ads=epochs(EARLIER, zero)) == found


def restarted(first, second, reported=True):
    return (
        Run("1.0", 10, 90, usage=first, evicted=1022),
        replace(SOUND, number=2, usage=second, reported=reported),
    )


def test_the_previous_runs_value(tmp_path):
    runs = restarted(0.81234567, 0.81234567, reported=False)
    assert findings(tmp_path, ads=epochs(*runs)) == wrong("previous-run")


def test_history_alone_can_only_suspect_it(tmp_path):
    last = restarted(0.81234567, 0.81234567, reported=False)[1]
    assert findings(tmp_path, ads=history(last)) == wrong("previous-run", "suspected")


def test_two_runs_may_be_equally_busy(tmp_path):
    assert findings(tmp_path, ads=epochs(*restarted(0.8, 0.8))) == []


def test_the_last_run_only(tmp_path):
    assert findings(tmp_path, ads=epochs(*restarted(0.9, 0.1))) == wrong("last-run-only")
    (figure,) = answer("usage", tmp_path, "--job", "1.0")["figures"][1:]
    assert figure["estimate"] == pytest.approx((80 * 0.9 + 100 * 0.1) / 180, abs=1e-3)


@pytest.mark.parametrize(("wall", "found"), [(500, wrong("last-run-only", "suspected")), (103, [])])
def test_runs_that_history_lacks_matter_if_they_were_long(tmp_path, wall, found):
    last = replace(SOUND, number=2, ad={"RemoteWallClockTime": wall})
    assert findings(tmp_path, ads=history(last)) == found


def test_a_refused_claim_freezes_the_value(tmp_path):
    files = {"ads": epochs(SOUND), "StartLog": start_log((120, REFUSAL))}
    assert findings(tmp_path, **files) == wrong("refused-claim", "suspected")
    assert findings(tmp_path, slots=polls((115, 0.8), (198, None))) == wrong("refused-claim")


@pytest.mark.parametrize(
    "line",
    [(90, REFUSAL), (198, REFUSAL), (120, REFUSAL.replace("slot1", "slot2"))],
    ids=["before", "at-the-end", "another-slot"],
)
def test_a_refusal_that_cannot_have_mattered(tmp_path, line):
    assert findings(tmp_path, ads=epochs(SOUND), StartLog=start_log(line)) == []


def test_a_refusal_that_the_slot_survived(tmp_path):
    files = {"StartLog": start_log((120, REFUSAL)), "slots": polls((198, 0.8))}
    assert findings(tmp_path, ads=epochs(SOUND), **files) == []


def test_a_start_before_the_monitors_first_report(tmp_path):
    files = {"StartLog": start_log(up=97), "slots": polls((198, None))}
    assert findings(tmp_path, ads=epochs(NOTHING), **files) == missing("started-before-monitor")


def test_an_early_start_that_got_its_value(tmp_path):
    assert findings(tmp_path, ads=epochs(SOUND), StartLog=start_log(up=97)) == []


def test_no_report_in_a_very_short_run(tmp_path):
    assert findings(tmp_path, ads=epochs(replace(NOTHING, end=102))) == missing("no-report")


def test_no_report_from_a_silent_monitor(tmp_path):
    files = {"StartLog": start_log(), "slots": polls((198, None, 50))}
    assert findings(tmp_path, ads=epochs(NOTHING), **files) == missing("no-report")


def test_a_job_without_gpus_needs_no_report(tmp_path):
    assert findings(tmp_path, ads=epochs(EARLIER, replace(NOTHING, gpus=()))) == []


@pytest.mark.parametrize(("last_report", "found"), [(120, wrong("monitor-outage")), (168, [])])
def test_a_monitor_outage_and_a_prompt_restart(tmp_path, last_report, found):
    files = {
        "StartLog": start_log((170, RESTART)),
        "slots": polls((169, 0.4, last_report), (198, 0.4)),
    }
    assert findings(tmp_path, ads=epochs(replace(SOUND, usage=0.4)), **files) == found


def test_an_outage_of_unknown_length_is_suspected(tmp_path):
    files = {"ads": epochs(replace(SOUND, usage=0.4)), "StartLog": start_log((170, RESTART))}
    assert findings(tmp_path, **files) == wrong("monitor-outage", "suspected")


@pytest.mark.parametrize(("gpu", "found"), [(A, wrong("short-run", "suspected")), (B, [])])
def test_a_short_run_after_another_and_on_an_idle_gpu(tmp_path, gpu, found):
    assert findings(tmp_path, ads=epochs(EARLIER, replace(SOUND, end=104, gpus=(gpu,)))) == found


@pytest.mark.parametrize(("start", "jobs"), [(150, [["1.0"], ["2.0"]]), (200, [])])
def test_a_shared_gpu_with_and_without_company(tmp_path, start, jobs):
    other = Run("2.0", start, 260, slot="slot1_2@ep1.test")
    found = findings(tmp_path, ads=epochs(SOUND, other), slots=machine(gpus=(A, A)))
    assert found == [("usage-wrong", job, "shared-device", "proven") for job in jobs]


@pytest.mark.parametrize(
    ("end", "keys", "found"),
    [
        (100, "value=0.8 reference=0.7 estimate=0.9", []),
        (100, "reference=0.8", [("usage-missing", None, "proven")]),
        (100, "value=0.2 reference=0.8", [("usage-wrong", None, "proven")]),
        (100, "value=0.6 reference=0.8 count=2", []),
        (5, "value=0.2 reference=0.8", [("usage-wrong", "short-run", "suspected")]),
        (100, "value=0.8 cause=stale doubt=true", [("usage-wrong", "stale", "suspected")]),
    ],
)
def test_any_schedulers_figures_are_judged(end, keys, found):
    log = native(f"0 submit job=j\n0 assign job=j gpu=g\n{end} end job=j\n{end} usage job=j {keys}")
    report = ask("check", "-", stdin=log)
    assert [(f["check"], f["cause"], f["confidence"]) for f in report["findings"]] == found
