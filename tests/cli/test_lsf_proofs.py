"""What LSF's records prove when a job gives resources back, or the books do not balance.

The fields are in the order of lsbatch.h. Each innocent case has a look-alike with a fault."""

import pytest
from batch import check, epoch, holds, malformed, write
from harness import ask, at, coverage, native, run, summary
from test_lsf import (
    CLASH,
    EXCLUSIVE,
    RESOURCES,
    SUSPICION,
    dispatch,
    done,
    event,
    finish,
    history,
    job,
    message,
    new,
    running,
    said,
    start,
    status,
)


def listed(hosts):
    return f"{len(hosts)} " + " ".join(f'"{host}"' for host in hosts)


def wide_start(*hosts):
    """Job 1 starts at 10, with GPU 0 of n0 and of n1."""
    gpus = f"n0:gpus=0;n1:gpus=0;EFFECTIVE GPU REQ: {EXCLUSIVE};"
    return event(
        "JOB_START", 10, 1, f'4 0 0 1.0 {listed(hosts)} "" "" 0 "" 0 "" 0 0 "{RESOURCES}"'
    ) + event("JOB_EXT_MSG", 10, 1, f'0 0 1 0 {epoch(10)} 0 "{gpus}" "u"')


def release(seconds, *hosts):
    return event("JOB_RESIZE_RELEASE", seconds, 1, f'0 1 0 2001 "u" "" {listed(hosts)}')


def judge(*records, last=None):
    """Job 2 has GPU 0 of n1 from 50 to 90, and job 1 is done at 200."""
    lines = "".join([*records, start(50, 2), status(90, 2, 64), last or status(200, 1, 64)])
    report = check(lines)
    assert malformed(report) == 0
    return report


@pytest.mark.parametrize(
    ("hosts", "releases", "found"),
    [
        (["n0", "n1"], release(30, "n1"), []),
        (["n0", "n1"], release(70, "n1"), CLASH),
        (["n0", "n0", "n1"], release(30, "n0"), CLASH),
        (["n0", "2*n1"], release(30, "n1", "n1"), []),
        (["n0", "n1", "n1"], release(30, "n1") + release(40, "n1"), []),
        (["n0", "n1", "n1"], release(30, "n1"), SUSPICION),
        (["n0", "n1", "n1"], release(30, "n1") * 2, SUSPICION),
        (["n0", "n1"], event("JOB_RESIZE_RELEASE", 30, 1, "0 1"), SUSPICION),
    ],
)
def test_a_host_goes_with_its_last_slot(hosts, releases, found):
    assert summary(judge(wide_start(*hosts), releases)) == found


def test_the_timeline_shows_when_a_host_was_released():
    assert holds(wide_start("n0", "n1") + release(30, "n1") + status(200, 1, 64)) == [
        ("1", 1, "n0", "0", at(10), at(200)),
        ("1", 1, "n1", "0", at(10), at(30)),
    ]


@pytest.mark.parametrize(("seconds", "found"), [(30, []), (70, CLASH)])
def test_a_release_in_a_report(seconds, found):
    first = job(
        1,
        dispatch(10, ["n0", "n1"]),
        message(11, EXCLUSIVE, "n0:gpus=0;n1:gpus=0;"),
        said(seconds, "Release allocation on 1 Hosts/Processors <n1> by user or administrator <u>"),
        done(200),
    )
    assert summary(check(first + history(2, 50, 90))) == found


def signal(seconds, code):
    return event("JOB_SIGACT", seconds, 1, f'0 0 {code} 0 0 "SIG_SUSP_OTHER" 2 0')


def migrate(seconds):
    return event("MIG", seconds, 1, '1 "n2" 2001 0 "u"')


@pytest.mark.parametrize(
    ("between", "found"),
    [
        (status(30, 1, 8) + status(95, 1, 4), SUSPICION),
        (status(20, 1, 8) + status(30, 1, 4), CLASH),
        (status(70, 1, 16), CLASH),
        (signal(30, 8), SUSPICION),
        (signal(30, 4), CLASH),
        (migrate(30), SUSPICION),
        (migrate(70), CLASH),
        (status(30, 1, 2), []),
        (status(30, 1, 4096), SUSPICION),
        (event("JOB_YIELD", 30, 1, "0"), SUSPICION),
        (event("JOB_YIELD", 70, 1, "0"), CLASH),
        (event("JOB_YIELD", 30, 7, "0"), CLASH),
        (event("JOB_SWITCH", 30, 1, '1 "q" 0 "u"'), CLASH),
    ],
)
def test_a_doubt_covers_only_its_own_period(between, found):
    assert summary(judge(start(10, 1), between)) == found


@pytest.mark.parametrize(
    ("last", "found"),
    [
        (status(200, 1, 1), SUSPICION),
        (event("JOB_REQUEUE", 200, 1, "0"), SUSPICION),
        (status(200, 1, 32) + event("JOB_REQUEUE", 200, 1, "0"), CLASH),
        (event("JOB_STATUS", 200, 1, f"32 0 0 0.0 {epoch(200)} 0 0 0 9"), SUSPICION),
        (event("JOB_SIGNAL", 200, 1, '2001 0 "KILL" 0 "u"'), SUSPICION),
        (status(200, 1, 8), CLASH),
    ],
)
def test_only_a_sign_of_life_proves_that_the_holder_was_there(last, found):
    assert summary(judge(start(10, 1), last=last)) == found


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("Yielded its devices", SUSPICION),
        ("Migration requested by user or administrator <u>", SUSPICION),
        ("Additional allocation on 1 Hosts/Processors <n1>", SUSPICION),
        ("Starting (Pid 7)", CLASH),
    ],
)
def test_other_lines_of_a_report(line, found):
    first = history(1, 10, 200, EXCLUSIVE, said(30, line))
    assert summary(check(first + history(2, 50, 90))) == found


def test_a_record_that_is_cut_short_casts_doubt_on_its_job():
    cut_short = event("JOB_STATUS", 30, 1, "8 0")
    report = check(start(10, 1) + cut_short + start(50, 2) + status(90, 2, 64) + status(200, 1, 64))
    assert (summary(report), malformed(report)) == (SUSPICION, 1)


def accounted(run_time=2990, resized=10):
    """Job 1 runs from 10 to 3000, with the whole tail of LSF 10.1."""
    short = finish(1, 10, 3000)
    tail = f'"" -1 "" "" "" "" -1 "" "" 0 "" {epoch(resized)} "" "" 0 0 0 -1 0 "{RESOURCES}"'
    tail += f' "" -1 "" -1 0 "" 0 0 "" {run_time} "/home/u" "{EXCLUSIVE}"\n'
    return short[: short.index(f'"{RESOURCES}"')] + tail


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        (accounted(), None),
        (accounted(run_time=1990), "wall-time-short"),
        (accounted(resized=2500), "resized"),
        (event("JOB_RESIZE", 2500, 1, f'0 {epoch(10)} 2001 "u" 0') + accounted(), "resized"),
    ],
)
def test_accounting_hides_suspensions_and_earlier_sizes(tmp_path, first, cause):
    write(tmp_path, nodes=native("0 node node=n1 gpus=1"), acct=finish(2, 1000, 2000) + first)
    (finding,) = ask("check", tmp_path)["findings"]
    assert finding["confidence"] == ("suspected" if cause else "proven")
    assert not cause or finding["cause"] == cause


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (event("JOB_YIELD", 30, 1, "0"), ":3: a record of an unknown type"),
        (event("JOB_RESIZE_NOTIFY_START", 30, 1, '0 1 1 "n2"'), ":3: a running job grows"),
        (new(2) + status(40, 2, 64), ":4: a job that had run ends"),
    ],
)
def test_books_that_do_not_balance(more, words):
    row = coverage(check(start(10, 1) + more + status(200, 1, 64)), "double-allocation")
    assert row["status"] == "partial"
    assert words in row["reason"]


def test_a_job_that_ends_unstarted_may_have_run_or_been_cancelled():
    def verdict(code):
        return check(new(2) + start(10, 1) + status(20, 1, 64) + status(900, 2, code))["verdict"]

    assert (verdict(64), verdict(32)) == ("unknown", "clean")


def test_two_clusters_are_refused_and_named(tmp_path):
    def log(cluster, number):
        return event("MBD_START", 0, '"head"', f'"{cluster}" 1 2') + start(10, number)

    error = run("check", write(tmp_path, a=log("alpha", 1), b=log("beta", 2)), status=2).stderr
    assert "alpha" in error
    assert "beta" in error
    assert ask("check", write(tmp_path, b=log("alpha", 2)))["totals"]["jobs"] == 2


def test_no_advice_asks_for_a_report_that_was_given():
    assert (
        "collect"
        not in coverage(check(running(1, 10, request=None)), "double-allocation")["reason"]
    )
    assert "collect `bhist" in coverage(check(finish(1, 10, 50)), "double-allocation")["reason"]
