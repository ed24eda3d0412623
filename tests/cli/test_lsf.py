"""LSF. The files are written from the documentation and from published reports."""

import pytest
from batch import check, epoch, holds, local, malformed, series, write
from harness import ask, at, coverage, native, run, summary

EXCLUSIVE = "num=1:mode=shared:mps=no:j_exclusive=yes"
SHARING = "num=1:mode=shared:mps=no:j_exclusive=no"
CLASH = [("double-allocation", ["2", "1"], "0", "proven")]
SUSPICION = [("double-allocation", ["2", "1"], "0", "suspected")]
RESOURCES = "select[ngpus>0] rusage[ngpus_physical=1.00/host]"


def wrap(line):
    """As LSF does it: at a fixed column, even in the middle of a word."""
    rest = [" " * 26 + line[i : i + 53] for i in range(79, len(line), 53)]
    return "\n".join([line[:79], *rest]) + "\n"


def said(seconds, words):
    return wrap(f"{local(seconds)}: {words};")


def dispatch(seconds, hosts=("n1",)):
    names = " ".join(f"<{host}>" for host in hosts)
    return said(
        seconds,
        f"Dispatched 1 Task(s) on Host(s) {names}, Allocated 1 Slot(s), Effective RES_REQ <{RESOURCES} >",
    )


def message(seconds, request, gpus="n1:gpus=0;"):
    return said(
        seconds,
        f'External Message "{gpus}EFFECTIVE GPU REQ: {request};" was posted from "u" to message box 0',
    )


def table(*rows, request=None):
    head = " HOST             TASK GPU_ID  GI_PLACEMENT/SIZE    CI_PLACEMENT/SIZE    MODEL\n"
    body = "".join(
        f" {host[:15]:17}0    {gpu}       {mig:21}{mig:21}T4\n" for host, gpu, mig in rows
    )
    details = f"\n GPU REQUIREMENT DETAILS:\n Effective: {request}\n" if request else ""
    return f"{details}\n GPU_ALLOCATION:\n{head}{body}\n"


def job(number, *lines, status=None, asked="num=1"):
    state = f", Status <{status}>, Queue <q>" if status else ""
    head = wrap(
        f"Job <{number}>, Job Name <a name>, User <u>, Project <default>{state}, Command <python train.py --long>"
    )
    submitted = said(
        0, f"Submitted from host <login>, to Queue <q>, CWD <$HOME>, Requested GPU <{asked}>"
    )
    return "\n" + head + submitted + "".join(lines) + "-" * 78 + "\n"


def done(seconds):
    return said(seconds, "Done successfully. The CPU time used is 7.5 seconds")


def history(number, start, end, request=EXCLUSIVE, *more):
    return job(number, dispatch(start), message(start + 1, request), *more, done(end))


@pytest.mark.parametrize(
    ("first", "second", "found"),
    [
        (EXCLUSIVE, SHARING, CLASH),
        (SHARING, "num=1:mode=exclusive_process:mps=no:j_exclusive=no", CLASH),
        (SHARING, SHARING, []),
        ("num=1:mode=exclusive_process:mps=yes:j_exclusive=no", SHARING, []),
        (EXCLUSIVE + ":mig=1/1", EXCLUSIVE + ":mig=2/2", []),
    ],
)
def test_an_overlap_is_a_fault_only_with_an_exclusive_job(first, second, found):
    assert summary(check(history(1, 10, 100, first) + history(2, 50, 200, second))) == found


def test_a_hand_over_is_clean():
    assert check(history(1, 10, 50) + history(2, 50, 200))["verdict"] == "clean"


@pytest.mark.parametrize(
    "line", ["Suspended: Job was preempted", "Unknown; unable to reach the execution host"]
)
def test_an_overlap_with_a_suspended_or_lost_job_is_suspected(line):
    first = history(1, 10, 100, EXCLUSIVE, said(40, line), said(90, "Running"))
    assert summary(check(first + history(2, 50, 80))) == SUSPICION


def test_each_run_of_a_requeued_job_has_its_own_gpu():
    again = [
        said(30, "Pending: Job has been requeued"),
        dispatch(60),
        message(60, EXCLUSIVE, "n1:gpus=1;"),
    ]
    assert holds(history(1, 10, 100, EXCLUSIVE, *again)) == [
        ("1", 1, "n1", "0", at(10), at(30)),
        ("1", 2, "n1", "1", at(60), at(100)),
    ]


def test_the_tables_short_host_names_are_completed_or_left_alone():
    def places(*hosts):
        rows = [(hosts[0], 0, "-"), ("", 1, "-"), (hosts[1], 0, "-")]
        return [hold[2:4] for hold in holds(job(1, dispatch(10, hosts), done(50), table(*rows)))]

    assert places("n1.cluster.example", "n2.cluster.example") == [
        ("n1.cluster.example", "0"),
        ("n1.cluster.example", "1"),
        ("n2.cluster.example", "0"),
    ]
    assert places("a-very-long-name-1", "a-very-long-name-2") == [
        ("a-very-long-name-1", None),
        ("a-very-long-name-2", None),
    ]


def running(number, start, status="RUN", request=EXCLUSIVE, mig="-", more="", **options):
    started = said(start, "Started 1 Task(s) on Host(s) <n1>, Execution Home </home/u>")
    return job(
        number, started, more, table(("n1", 0, mig), request=request), status=status, **options
    )


def test_bjobs_lists_two_jobs_on_one_gpu():
    assert summary(check(running(1, 10) + running(2, 50) + job(3, status="PEND"))) == CLASH
    assert summary(check(running(1, 10, "SSUSP") + running(2, 50))) == SUSPICION
    assert summary(check(running(1, 10, "UNKWN") + running(2, 50))) == SUSPICION
    assert check(running(1, 10, "EXIT") + running(2, 50))["findings"] == []
    assert check(running(1, 10, mig="0/1") + running(2, 50, mig="1/1"))["findings"] == []


def test_without_the_effective_request_sharing_is_unknown():
    report = check(running(1, 10, request=None) + running(2, 50, request=None))
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert "may share" in coverage(report, "double-allocation")["reason"]
    assert (
        summary(
            check(
                running(1, 10, request=None, asked="j_exclusive=yes") + running(2, 50, request=None)
            )
        )
        == CLASH
    )


def test_polls_give_a_series_and_the_year():
    def seen(t):
        usage = said(
            t,
            "Resource usage collected. The CPU time used is 3 seconds. MEM: 2 Gbytes;  SWAP: 0 Mbytes",
        )
        return f"# leasetrace poll {at(t + 5)}\n" + running(1, 10, more=usage).replace(
            " 2026:", ":"
        )

    polls = seen(30) + seen(90) + f"# leasetrace poll {at(150)}\n" + running(2, 120)
    assert series(polls, "1", "mem_kb") == [(at(30), 2 << 20), (at(90), 2 << 20)]
    assert check(polls)["verdict"] == "clean"


def test_dcgm_figures_are_summed_over_the_gpus():
    figures = "".join(
        f"{' ' * 30}GPU ID: {gpu}\n{' ' * 34}SM Utilization (%): Avg 50, Max 90, Min 0\n"
        f"{' ' * 34}Max GPU Memory Used: 2048 bytes\n\n"
        for gpu in (0, 1)
    )
    report = job(
        1, dispatch(10), done(50), figures, "MEMORY USAGE:\nMAX MEM: 3 Mbytes;  AVG MEM: 1 Mbytes\n"
    )
    for metric, value in {"gpu_mem_kb": 4, "gpu_util": 1, "mem_kb": 3072, "cpu_s": 7.5}.items():
        assert series(report, "1", metric) == [(at(50), value)]


def test_bacct_takes_its_year_from_its_range():
    head = f"Accounting information about jobs that are:\n  - completed between   {local(-999)}\n{' ' * 18}and   {local(999)}\n"
    body = job(1, dispatch(10), said(50, "Completed <done>"), status="DONE").replace(" 2026:", ":")
    assert holds(head + body, "--year", "1999") == [("1", 1, "n1", None, at(10), at(50))]


def event(kind, seconds, number, rest):
    return f'"{kind}" "10.108" {epoch(seconds)} {number} {rest}\n'


def new(number, name="train"):
    limits = " -1" * 11
    return event(
        "JOB_NEW",
        0,
        number,
        f'1 0 1 {epoch(0)} 0 0 0 0 0 "u"{limits} "" 1.0 2 "q"'
        + ' ""' * 9
        + f' 0 "" "" "{name}" "c"',
    )


def start(seconds, number, index=0):
    placed = f'{index} 0 1 0 {epoch(seconds)} 0 "n1:gpus=0;EFFECTIVE GPU REQ: {EXCLUSIVE};" "u"'
    begun = f'4 0 0 1.0 2 "n1" "n1" "" "" 0 "" {index} "" 0 0 "{RESOURCES}"'
    return event("JOB_START", seconds, number, begun) + event(
        "JOB_EXT_MSG", seconds, number, placed
    )


def status(seconds, number, code, index=0):
    return event(
        "JOB_STATUS",
        seconds,
        number,
        f"{code} 0 0 0.0 {epoch(seconds) if code in (32, 64) else 0} 0 0 {index} 0",
    )


@pytest.mark.parametrize(
    ("between", "found"),
    [
        ("", SUSPICION),
        (status(70, 1, 64), CLASH),
        (status(50, 1, 64) + status(50, 1, 192), []),
        (status(30, 1, 1), []),
        (status(30, 1, 32) + event("JOB_REQUEUE", 30, 1, "0"), []),
        (status(30, 1, 8), SUSPICION),
        (status(30, 1, 65536), SUSPICION),
    ],
)
def test_the_event_log(between, found):
    report = check(
        "#80\n" + new(1) + new(2) + start(10, 1) + between + start(50, 2) + status(90, 2, 64)
    )
    assert (summary(report), malformed(report)) == (found, 0)


def test_a_restart_is_named_as_the_cause():
    log = (
        start(10, 1)
        + event("MBD_START", 30, '"head"', '"c" 1 2')
        + start(50, 2)
        + status(90, 2, 64)
        + status(95, 1, 64)
    )
    assert check(log)["findings"][0]["cause"] == "controller-restart"


def test_a_requeue_and_a_start_in_one_second_and_array_members():
    log = (
        new(1, "a[1-2]")
        + start(10, 1, 2)
        + status(30, 1, 1, 2)
        + start(30, 1, 2)
        + status(50, 1, 64, 2)
    )
    assert holds(log) == [
        ("1[2]", 1, "n1", "0", at(10), at(30)),
        ("1[2]", 2, "n1", "0", at(30), at(50)),
    ]
    assert check(log)["totals"]["jobs"] == 1


def finish(number, began, ended, request=EXCLUSIVE):
    times = f"{epoch(0)} 0 0 {epoch(began) if began else 0}"
    hosts = '1 "other" 1 "4*n1"'
    tail = f'"" "p" 0 1 "" "" 0 2048 0 "" "" "" "" 0 "" 0 "{RESOURCES}" "{request}"'
    rest = (
        f'1 0 1 {times} "u" "q"'
        + ' ""' * 9
        + f' {hosts} 64 1.0 "n" "echo ""a b"""'
        + " 1" * 19
        + f" {tail}"
    )
    return event("JOB_FINISH", ended, number, rest)


def test_accounting_counts_exclusive_gpus_against_the_node(tmp_path):
    write(
        tmp_path,
        nodes=native("0 node node=n1 gpus=1"),
        acct=finish(1, 10, 100) + finish(2, 50, 200),
    )
    assert summary(ask("check", tmp_path)) == [("gpu-overcommit", ["2", "1"], None, "proven")]
    for innocent in (finish(1, 10, 100, SHARING), finish(1, 0, 100)):
        assert ask("check", write(tmp_path, acct=innocent + finish(2, 50, 200)))["findings"] == []
    assert series(finish(1, 10, 100), "1", "mem_kb") == [(at(100), 2048)]


@pytest.mark.parametrize(
    ("damaged", "complaint"),
    [
        (finish(1, 10, 50) + finish(2, 10, 50)[:-150].rstrip('"') + "\n", "cut short"),
        (new(1) + '"JOB_NEW" "10.1" 5 2 "open\n', "closed quotes"),
        (running(1, 10) + "Job <2>, User <u>\n", "no 'Submitted' line"),
        (running(1, 10).replace("0    0   ", "0    x   "), "GPU_ALLOCATION row"),
    ],
)
def test_damage_is_named(damaged, complaint):
    assert complaint in run("check", "--strict", "-", stdin=damaged, status=2).stderr
