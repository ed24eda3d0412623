"""Each series of files is parsed by itself, on any thread, with its times as they are written.
What one file means for another must come out right when their facts are joined."""

import gzip
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import slurm
from harness import CORPUS, ROOT, ask, native, run, summary

FOLDERS = sorted(path for path in CORPUS.glob("*/*/logs") if len(list(path.rglob("*"))) > 1)
FORMAT = ROOT / "examples/formats/homegrown.yaml"


def with_threads(count, *args):
    done = run(*args, env={"LEASETRACE_THREADS": str(count)})
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("logs", FOLDERS, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_the_events_do_not_depend_on_the_number_of_threads(logs):
    question = ("sql", "SELECT * FROM events", logs)
    alone = with_threads(1, *question)
    assert alone[0] == 0 and "assign" in alone[1]
    assert with_threads(8, *question) == alone


def test_warnings_and_the_strict_error_come_in_the_order_of_the_files(tmp_path):
    """The largest file is parsed first, and here it is the last by name."""
    for size, name in enumerate("abcdef", 1):
        good = native(f"0 assign job={name} gpu={name}\n") * size**4
        (tmp_path / f"{name}.log.gz").write_bytes(gzip.compress(f"{good}broken 12:00\n".encode()))
    _, _, warnings = with_threads(8, "check", tmp_path)
    shown = [line.split("/")[-1][0] for line in warnings.splitlines() if "RFC 3339" in line]
    assert shown == list("abcdef")
    status, _, error = with_threads(8, "check", "--strict", tmp_path)
    assert status == 2 and "a.log.gz:2:" in error and "f.log" not in error


def homegrown(*lines):
    return "".join(f"2026-03-01 10:00:{second:02},000 INFO  {text}\n" for second, text in lines)


@pytest.mark.parametrize(("named", "confidence"), [("job-1", "suspected"), ("job-9", "proven")])
def test_an_unreadable_line_casts_doubt_on_a_job_of_another_file(tmp_path, named, confidence):
    (tmp_path / "monday.log").write_text(homegrown((1, "[scheduler] Assigned job-1 -> gpu-0")))
    (tmp_path / "tuesday.log").write_text(
        homegrown(
            (10, f"[runner] {named} is gone"),
            (20, "[scheduler] Assigned job-2 -> gpu-0"),
            (30, "[runner] job-2 finished: completed"),
            (40, "[runner] job-1 finished: completed"),
        )
    )
    report = ask("check", "--format", FORMAT, tmp_path, env={"LEASETRACE_THREADS": "2"})
    assert summary(report) == [("double-allocation", ["job-2", "job-1"], "gpu-0", confidence)]


def test_a_zone_that_only_another_file_reveals(tmp_path):
    """The controller's log is five hours behind sacct's epoch times."""
    behind = slurm.log(
        slurm.start(10, 1), slurm.done(70, 1), prefix=lambda s: f"[{slurm.local(s - 18000)}.000] "
    )
    table = slurm.sacct(slurm.row(1, 10, 70, time=lambda s: str(slurm.EPOCH + s)))
    slurm.Site(tmp_path)(slurmctld_log=behind, sacct_psv=table)
    report = ask("check", tmp_path)
    assert report["totals"]["runs"] == 1
    assert [source["tz"] for source in report["sources"]] == ["UTC", "-05:00"]
    assert ask("timeline", tmp_path)["holds"][0]["start"] == "2026-03-01T10:00:10.000Z"


# Amsterdam's clocks went back at 01:00 UTC that day, so five hours take them from 22:00 to 02:00.
EVENING = datetime(2026, 10, 24, 20, tzinfo=UTC).astimezone(ZoneInfo("Europe/Amsterdam"))
EIGHT_HOURS_ON = "2026-10-25T04:00:00.000Z"


def last_event(text, kind, *options):
    query = f"SELECT max(time) AS time FROM events WHERE event = '{kind}'"
    done = run("sql", query, "--tz", "Europe/Amsterdam", *options, "-", stdin=text, status=0)
    return done.stdout.split()[-1]


def test_sacct_elapsed_time_runs_through_a_change_of_the_clocks():
    table = (
        "JobID|State|Start|Elapsed|NodeList|AllocTRES\n"
        f"1|COMPLETED|{EVENING:%Y-%m-%dT%H:%M:%S}|08:00:00|n1|gres/gpu=1\n"
    )
    assert last_event(table, "end") == EIGHT_HOURS_ON


def test_scontrol_run_time_runs_through_a_change_of_the_clocks():
    began = f"{EVENING:%Y-%m-%dT%H:%M:%S}"
    listing = slurm.show_job(1, 0, SubmitTime=began, StartTime=began, RunTime="07:59:59")
    assert last_event(listing, "note") == EIGHT_HOURS_ON


def test_qstat_walltime_runs_through_a_change_of_the_clocks():
    listing = (
        "Job Id: 1.head\n    Job_Owner = ann@head\n    job_state = R\n"
        "    resources_used.walltime = 08:00:00\n    exec_host = n1/0\n"
        f"    exec_gpus = n1-gpu/0\n    start_time = {EVENING:%a %b %d %H:%M:%S %Y}\n"
    )
    assert last_event(listing, "sample") == EIGHT_HOURS_ON


def test_a_lease_of_a_format_file_runs_through_a_change_of_the_clocks():
    log = (
        f"{EVENING:%Y-%m-%d %H:%M:%S},000 INFO  [scheduler] Assigned a -> g\n"
        f"{EVENING:%Y-%m-%d %H:%M:%S},000 DEBUG [leases] g leased to a (ttl=8h)\n"
        "2026-10-25 09:00:00,000 INFO  [runner] a finished: completed\n"
    )
    report = ask("check", "--tz", "Europe/Amsterdam", "--format", FORMAT, "-", stdin=log)
    assert [(f["check"], f["start"]) for f in report["findings"]] == [
        ("expired-lease", EIGHT_HOURS_ON)
    ]


def test_a_leap_day_survives_until_its_year_is_known(tmp_path):
    """The syslog has no year, and the file's own date is in no leap year."""
    lines = [
        "Feb 28 23:00:00 head slurmctld[1]: sched: Allocate JobId=1 NodeList=n1 #CPUs=1",
        "Feb 29 12:00:00 head slurmctld[1]: sched: Allocate JobId=2 NodeList=n1 #CPUs=1",
        "Mar  1 01:00:00 head slurmctld[1]: sched: Allocate JobId=3 NodeList=n1 #CPUs=1",
    ]
    first = int(datetime(2024, 2, 28, 23, tzinfo=UTC).timestamp())
    table = slurm.sacct(slurm.row(1, 0, 60, time=lambda s: str(first + s)))
    slurm.Site(tmp_path)(messages_log="\n".join(lines) + "\n", sacct_psv=table)
    done = run("sql", "SELECT time FROM events WHERE event = 'assign' ORDER BY time", tmp_path)
    assert [word[:13] for word in done.stdout.split()[-3:]] == [
        "2024-02-28T23",
        "2024-02-29T12",
        "2024-03-01T01",
    ]
    assert "year" not in done.stderr


def test_a_note_in_a_second_file_keeps_its_checks(tmp_path):
    """A note's `check` shares a field with a usage figure's `facts`."""
    (tmp_path / "a.log").write_text("2026-03-01T10:00:00Z gpu gpu=g0 type=A100\n")
    (tmp_path / "b.log").write_text(
        "2026-03-01T10:00:01Z assign job=a gpu=g0\n"
        "2026-03-01T10:00:02Z assign job=b gpu=g0\n"
        "2026-03-01T10:00:02Z note job=b check=double-allocation doubt=true text=unsure\n"
        "2026-03-01T10:10:00Z end job=a\n"
        "2026-03-01T10:10:00Z end job=b\n"
    )
    findings = ask("check", tmp_path)["findings"]
    assert [(f["check"], f["confidence"]) for f in findings] == [("double-allocation", "suspected")]
