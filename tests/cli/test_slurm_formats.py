"""The forms in which Slurm's files come. Those of releases after 22.05 are simulated."""

import json
import re
from datetime import datetime

import pytest
from harness import SHARED, ask, at, needs_shared, proven, run
from slurm import CONF, EPOCH, Site, batch, done, local, log, poll, row, sacct, show_job, start


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def clock(seconds, layout):
    return datetime.fromisoformat(at(seconds)).strftime(layout)


PREFIXES = {
    "iso8601_ms": lambda s: f"[{at(s)[:-1]}] ",
    "iso8601": lambda s: f"[{local(s)}] ",
    "rfc5424_ms": lambda s: f"[{at(s + 3600)[:-1]}+01:00] ",
    "rfc5424": lambda s: f"[{local(s - 7200)}-02:00] ",
    "rfc3339": lambda s: f"[{local(s)}+00:00] ",
    "short": lambda s: clock(s, "[%b %d %H:%M:%S] "),
    "thread_id": lambda s: clock(s, "[%b %e %H:%M:%S.000000  812 sched_agent  0x7f3c5d] "),
    "syslog": lambda s: clock(s, "%b %e %H:%M:%S head slurmctld[812]: "),
    "journalctl": lambda s: clock(s, "%b %d %H:%M:%S head slurmctld[812]: slurmctld: "),
    "journalctl-iso": lambda s: f"{local(s)}+0000 head slurmctld[812]: ",
}


@pytest.mark.parametrize("form", PREFIXES)
def test_every_log_time_format_gives_the_same_holds(site, form):
    site(controller_txt=log(start(1, 7, "n[1-2]", "1", "0"), done(9, 7), prefix=PREFIXES[form]))
    assert site.holds("--year", "2026") == [
        ("7", "n1", "1", at(1), at(9)),
        ("7", "n2", "0", at(1), at(9)),
    ]


def test_processor_time_is_refused_with_the_setting_to_change(tmp_path):
    path = tmp_path / "slurmctld.log"
    path.write_text(log(start(1, 7), prefix=lambda s: "[ 1234567] "))
    assert "LogTimeFormat=iso8601_ms" in run("check", path, status=2).stderr


def test_one_syslog_holds_the_controller_and_several_nodes(site):
    def said(host, program, scene):
        return log(scene, prefix=lambda s: f"{at(s)} {host} {program}[5]: ")

    lines = said("head", "slurmctld", start(1, 7, "n2", "0") + "9 Time limit exhausted for JobId=7")
    lines += said("head", "cron", "2 session opened")
    lines += said("n2.example.org", "slurmd", batch(7, 1))
    lines += said("n2.example.org", "slurmstepd", "20 [7.batch] done with job")
    site(messages_txt="".join(sorted(lines.splitlines(True), key=lambda line: line[:24])))
    assert site.holds() == [("7", "n2", "0", at(1), at(20))]


@pytest.mark.parametrize(
    "launch, gone",
    [
        ("Launching batch job 7 for UID 1000", "done with job"),
        ("Launching batch job 7 for UID 1000", "stepd_cleanup: done with step"),
        (
            "Launching batch JobId=7 SLUID=s5K1 for UID 1000",
            "stepd_cleanup: done with step (rc[0x1]:Operation not permitted, cleanup_rc[0x0]:ok)",
        ),
    ],
)
def test_slurmd_wording_of_each_release(site, launch, gone):
    site(n1_log=log(f"1 {launch}\n20 [7.batch] {gone}"))
    assert site.holds() == [("7", "n1", None, at(1), at(20))]


@pytest.mark.parametrize("path", ["slurmd-n7.log", "n7.slurmd.log.1", "n7/var/log/slurmd.log"])
def test_a_lone_slurmd_log_is_named_by_its_path(site, path):
    (site.folder / path).parent.mkdir(parents=True, exist_ok=True)
    (site.folder / path).write_text(log(batch(7, 1, 20)))
    assert site.holds()[0][1] == "n7"


def test_a_slurmd_log_is_named_by_its_jobs_before_its_path(site):
    site(sacct_txt=sacct(row(7, 1, 9, nodes="n2", state="CANCELLED")), n1_log=log(batch(7, 1, 20)))
    assert site.holds() == [("7", "n2", None, at(1), at(20))]


ROWS = [
    row(7, 1, 9, JobName="a"),
    row("7.batch", 1, 9, JobName="batch"),
    row(8, 9, 20, JobName="b"),
]
HOLDS = [("7", "n1", None, at(1), at(9)), ("8", "n1", None, at(9), at(20))]


def fixed_width(rows):
    lines = [rows[0].keys(), ["-" * 24] * len(rows[0]), *(entry.values() for entry in rows)]
    return "".join(" ".join(cell.rjust(24) for cell in line) + " \n" for line in lines)


@pytest.mark.parametrize(
    "text",
    [
        sacct(*ROWS),
        sacct(*ROWS, tail="|"),
        sacct(*ROWS, delimiter=";"),
        sacct(*ROWS, delimiter="|#"),
        sacct(*(dict(reversed(entry.items())) for entry in ROWS)),
        sacct(*({"JobName": ""} | entry | {"JobName": "a|b"} for entry in ROWS)),
        sacct(*({"JobID": "", "JobName": ""} | entry | {"JobName": "a\nb"} for entry in ROWS)),
        sacct(
            *(row(j, a, b, time=lambda s: str(EPOCH + s)) for j, a, b in [(7, 1, 9), (8, 9, 20)])
        ),
        fixed_width(ROWS),
    ],
    ids=["-P", "-p", ";", "|#", "reversed", "delimiter-in-name", "newline", "epoch", "fixed"],
)
def test_sacct_layouts(site, text):
    assert site(sacct_txt=text).holds() == HOLDS


def test_sacct_without_a_header_needs_its_columns_named(site):
    site(sacct_txt=sacct(*ROWS).split("\n", 1)[1])
    assert "sacct -a -D -P" in run("check", site.folder / "sacct.txt", status=2).stderr
    assert site.holds("--columns", ",".join(ROWS[0])) == HOLDS


def test_sacct_without_the_needed_columns_says_what_to_run(site):
    site(sacct_txt="JobID|State|ExitCode\n7|COMPLETED|0:0\n")
    error = run("check", site.folder / "sacct.txt", status=2).stderr
    assert "no Start, End or NodeList column" in error and "sacct -a -D -P" in error


@pytest.mark.parametrize(
    "name, text, line, cause",
    [
        ("sacct.txt", sacct(row(7, 1, 9), row(8, 1, 9, End="soon")), 3, "End is not a time"),
        ("sacct.txt", sacct(row(7, 1, 9), row(8, 1, 9, nodes="n[2-")), 3, "NodeList"),
        ("slurmctld.log", log(start(1, 7), "2 sched: Allocate JobId=8 NodeL"), 2, "nodes"),
        ("poll.txt", show_job(7, 1) + show_job(8, 1)[:90] + "\n", 2, "cut short"),
    ],
)
def test_a_broken_line_is_named_and_the_rest_is_kept(tmp_path, name, text, line, cause):
    (tmp_path / name).write_text(text)
    result = run("check", "--json", "--tz", "UTC", tmp_path / name)
    assert re.search(f"{name}:{line}: .*{cause}", result.stderr)
    report = json.loads(result.stdout)
    assert (report["totals"]["runs"], report["sources"][0]["malformed"]) == (1, 1)


def test_jobcomp_with_a_requeue_and_a_job_that_never_ran(site):
    def line(job, state, begin, end, nodes):
        return (
            f"JobId={job} UserId=u(1) Name=two words JobState={state} Partition=gpu "
            f"StartTime={local(begin)} EndTime={local(end)} NodeList={nodes} NodeCnt=1 "
            f"Tres=cpu=1,gres/gpu=1 SubmitTime={local(0)}\n"
        )

    runs = [
        (7, "PENDING", 1, 9, "n1"),
        (8, "CANCELLED", 9, 9, "(null)"),
        (7, "FAILED", 20, 30, "n2"),
    ]
    site(jobcomp_txt="".join(line(*entry) for entry in runs))
    assert site.holds() == [("7", "n1", None, at(1), at(9)), ("7", "n2", None, at(20), at(30))]
    assert site.ask("check")["totals"]["jobs"] == 2


@pytest.mark.parametrize(
    "gres, gpus",
    [
        ("gpu:a100:2(IDX:1,3)", ["1", "3"]),
        ("gpu:a100:0(IDX:),gpu:v100:1(IDX:3)", ["3"]),
        ("gpu:1g.10gb:2(IDX:4-5)", ["4", "5"]),
        ("shard:2(IDX:1)", ["1"]),
        ("shard:2(0/4,2/4)", ["1"]),
        ("mps:50(IDX:0)", ["0"]),
        ("gpu:2", [None]),
    ],
)
def test_scontrol_gres_forms(site, gres, gpus):
    assert [hold[2] for hold in site(poll_txt=show_job(7, 1, gres)).holds()] == gpus


@pytest.mark.parametrize("wrapped", [False, True])
def test_squeue_json_with_bare_or_wrapped_numbers(site, wrapped):
    def number(value):
        return {"set": True, "infinite": False, "number": value} if wrapped else value

    def job(job_id, nodes, detail):
        return {
            "job_id": job_id,
            "job_state": ["RUNNING"] if wrapped else "RUNNING",
            "nodes": nodes,
            "submit_time": number(EPOCH),
            "start_time": number(EPOCH + job_id),
            "end_time": number(EPOCH + 9000),
            "gres_detail": detail,
        }

    first = job(7, "n[1-2]", ["gpu:a100:1(IDX:0)", "gpu:a100:1(IDX:1)"])
    for index, expected in ((0, []), (1, [("double-allocation", ["20", "7"], "proven")])):
        site(jobs_json=json.dumps({"jobs": [first, job(20, "n2", [f"gpu:a100:1(IDX:{index})"])]}))
        assert site.findings() == expected
    assert {hold[4] for hold in site.holds()} == {None}, "a time limit is not an end"


@pytest.mark.parametrize("long_field", ["admin_comment", "comment"])
def test_squeue_json_whose_first_state_comes_after_a_long_value(site, long_field):
    def job(job_id):
        return {
            "account": "lab",
            "accrue_time": EPOCH,
            "admin_comment": "",
            long_field: "x" * 140_000,
            "gres_detail": ["gpu:a100:1(IDX:0)"],
            "job_id": job_id,
            "job_state": ["RUNNING"],
            "nodes": "n1",
            "start_time": EPOCH + job_id,
            "submit_time": EPOCH,
        }

    site(jobs_json=json.dumps({"jobs": [job(7), job(20)]}, indent=2))
    assert site.findings() == [("double-allocation", ["20", "7"], "proven")]


def test_epoch_times_reveal_the_zone_and_contradict_a_wrong_one(site):
    site(
        slurmctld_log=log(start(3601, 7, "n1", "0"), done(3609, 7)),
        sacct_txt=sacct(row(7, 1, 9, time=lambda s: str(EPOCH + s))),
    )
    (hold,) = ask("timeline", site.folder)["holds"]
    assert (hold["start"], hold["gpu"]) == (at(1), "0")
    wrong = run("check", "--json", "--tz", "UTC", site.folder)
    assert "--tz" in wrong.stderr and json.loads(wrong.stdout)["totals"]["runs"] == 1


def test_the_same_run_from_five_files_is_one_run(site):
    scene = start(1.5, 7, "n1", "1") + done(9.5, 7)
    site(
        slurmctld_log=log(scene),
        syslog_txt=log(scene, prefix=PREFIXES["journalctl-iso"]),
        n1_log=log(batch(7, 1.51, 9.51)),
        sacct_txt=sacct(row(7, 1, 9)),
        poll_txt=poll(4, show_job(7, 1, "gpu:a100:1(IDX:1)")),
        slurm_conf=CONF,
    )
    assert site.holds() == [("7", "n1", "1", at(1.5), at(9.5))]


HEADERLESS = (
    "JobID,JobIDRaw,User,Account,State,Start,End,AveCPU,AveDiskRead,AveDiskWrite,AveRSS,AveVMSize,"
    "ElapsedRaw,ExitCode,Layout,MaxRSS,MaxVMSize,MinCPU,ReqCPUS,ReqMem,ReqNodes,Reservation,Submit,"
    "Suspended,SystemCPU,TimelimitRaw,UserCPU,NodeList,Partition,AllocTRES,Priority,JobName"
)


@needs_shared
def test_every_public_slurm_file_has_its_count_of_jobs():
    table = (SHARED / "public/SOURCES.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")] for line in table if "| slurm-" in line]
    assert len(rows) == len(list(SHARED.glob("public/slurm-*/*"))) > 0
    for _, name, *_, jobs, started, _, _, remark, _ in rows:
        # That count passes over the rows with line breaks, which are those of one more job.
        more = "6 short lines" in remark
        path = SHARED / "public" / name
        report = ask("check", "--strict", "--tz", "UTC", "--columns", HEADERLESS, path)
        totals = report["totals"]
        assert (totals["jobs"], totals["runs"]) == (int(jobs) + more, int(started) + more), name
        assert not proven(report), name


def test_an_unknown_state_is_named_once_and_its_rows_are_kept():
    table = sacct(row(1, 1, 5), row(2, 1, 5, state="VANISHED"), row(3, 1, 5, state="VANISHED"))
    done = run("check", "--json", "--tz", "UTC", "-", stdin=table)
    assert done.stderr.count("VANISHED") == 1 and ":3: State 'VANISHED'" in done.stderr
    assert json.loads(done.stdout)["totals"]["runs"] == 3
