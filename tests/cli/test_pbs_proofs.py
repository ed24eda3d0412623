"""What PBS and TORQUE records prove when a job gives resources back, or the books do not balance.

The records follow the servers' source. Each innocent case has a look-alike with a fault."""

import random
import re

import pytest
from batch import check, holds, local, malformed, write
from harness import ask, at, coverage, run, summary
from test_pbs import CLASH, SUSPICION, as_json, job, node, poll, ran, record, text

N1 = "exec_host=n1/0 exec_vnode=(n1:ngpus=1)"
N2 = "exec_host=n2/0 exec_vnode=(n2:ngpus=1)"
BOTH = "exec_host=n1/0+n2/0 exec_vnode=(n1:ngpus=1)+(n2:ngpus=1)"
PROVEN, SUSPECTED = ["proven"], ["suspected"]


def wall(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def first(seconds, kind, place=N1):
    """A record of job 1, which starts at 10."""
    return record(seconds, kind, 1, f"user=u ctime=@0 start=@10 {place}")


def ended(number, start, end, place=N1, used=None, kind="E"):
    used = end - start if used is None else used
    return ran(number, start, end, f"{place} resources_used.walltime={wall(used)}", kind)


@pytest.fixture
def judge(tmp_path):
    """Checks the records, in the order of their stamps, against two nodes of one GPU."""

    def report(*records, nodes=None, **files):
        sizes = nodes or node("n1", gpus=1) + node("n2", gpus=1)
        log = "".join(sorted(records, key=lambda line: line[:19]))
        result = ask("check", write(tmp_path, log=log, nodes=sizes, **files))
        assert malformed(result) == 0
        return result

    return report


def confidences(report):
    return [finding["confidence"] for finding in report["findings"]]


RELEASE = [first(10, "S", BOTH), first(1000, "u", BOTH), first(1000, "c")]
CLOSE = [first(3000, "e"), ended(1, 10, 3000, BOTH)]


@pytest.mark.parametrize(
    ("records", "start", "place", "found"),
    [
        (RELEASE + CLOSE, 1000, N2, []),
        (RELEASE + CLOSE, 900, N2, PROVEN),
        (RELEASE + CLOSE, 1500, N1, PROVEN),
        (RELEASE + RELEASE + CLOSE, 1500, N1, PROVEN),
        (RELEASE, 1500, N2, []),
        (RELEASE[1:] + CLOSE, 1500, N2, []),
        # The day of the release is missing.
        (RELEASE[:1] + CLOSE, 1500, N2, []),
        (CLOSE, 1500, N2, []),
        (CLOSE, 1500, N1, PROVEN),
        (RELEASE[:2] + CLOSE[1:], 1500, N2, SUSPECTED),
        (RELEASE[:2] + CLOSE[1:], 900, N2, PROVEN),
        # With tolerate_node_failures, the spare nodes go as the job begins.
        ([first(10, "S", BOTH), first(10, "s"), ended(1, 10, 3000, BOTH)], 20, N2, []),
        ([first(10, "S", BOTH), first(40, "s"), ended(1, 10, 3000)], 20, N2, PROVEN),
    ],
)
def test_released_nodes(judge, records, start, place, found):
    assert confidences(judge(*records, ended(2, start, 2000, place))) == found


def test_the_timeline_shows_when_a_node_was_released():
    assert holds("".join(RELEASE + CLOSE)) == [
        ("1.s", 1, "n1", None, at(10), at(3000)),
        ("1.s", 1, "n2", None, at(10), at(1000)),
    ]


@pytest.mark.parametrize(("gpus", "found"), [(1, []), (2, PROVEN)])
def test_one_vnode_of_a_host_is_released(judge, gpus, found):
    whole = "exec_host=n1/0 exec_vnode=(n1[0]:ngpus=1+n1[1]:ngpus=1)"
    half = "exec_host=n1/0 exec_vnode=(n1[0]:ngpus=1)"
    records = [first(10, "S", whole), first(1000, "c", half), ended(1, 10, 3000, whole)]
    other = ended(2, 1500, 2000, f"exec_host=n1/1 exec_vnode=(n1[1]:ngpus={gpus})")
    assert confidences(judge(*records, other, nodes=node(gpus=2))) == found


@pytest.mark.parametrize(("start", "found"), [(1500, SUSPECTED), (500, PROVEN)])
def test_memory_goes_with_a_vnode(judge, start, found):
    whole = "exec_host=n1/0 exec_vnode=(n1[0]:mem=4gb+n1[1]:mem=4gb)"
    half = "exec_host=n1/0 exec_vnode=(n1[0]:mem=4gb)"
    records = [first(10, "S", whole), first(1000, "c", half), ended(1, 10, 3000, whole)]
    other = ended(2, start, 2000, half)
    assert confidences(judge(*records, other, nodes=node(resources_available__mem="8gb"))) == found


def pro(number, start, *hosts, **more):
    return job(
        number,
        None,
        nodes=None,
        stime=local(start),
        exec_host="+".join(f"{host}/0" for host in hosts),
        exec_vnode="+".join(f"({host}:ngpus=1)" for host in hosts),
        **more,
    )


@pytest.mark.parametrize(("hosts", "found"), [(["n1"], []), (["n1", "n2"], PROVEN)])
def test_a_release_between_two_polls(tmp_path, hosts, found):
    polls = as_json(60, pro(1, 10, "n1", "n2")) + as_json(120, pro(1, 10, *hosts), pro(2, 90, "n2"))
    assert (
        confidences(ask("check", write(tmp_path, polls=polls, nodes=node("n2", gpus=1)))) == found
    )


@pytest.mark.parametrize(
    ("released", "start", "end", "found"),
    [
        ("", 1000, 2000, SUSPECTED),
        ("", 2000, 2400, SUSPECTED),
        ("", 500, 900, PROVEN),
        ("", 2100, 2200, PROVEN),
        ("resources_released=(n1:ncpus=1:ngpus=1)", 1000, 2000, SUSPECTED),
        ("resources_released=(n1:ncpus=1)", 1000, 2000, PROVEN),
    ],
)
def test_a_suspension_excuses_only_what_began_in_it(judge, released, start, end, found):
    pause = [
        record(1000, "z", 1, f"resources_used.walltime={wall(990)} {released}"),
        record(2000, "r", 1),
    ]
    assert confidences(judge(*pause, ended(1, 10, 3000, used=1990), ended(2, start, end))) == found


@pytest.mark.parametrize(
    ("missing", "length", "found"),
    [
        (3600, 3598, SUSPECTED),
        (60, 55, SUSPECTED),
        (3, 55, PROVEN),
        (60, 3600, PROVEN),
    ],
)
def test_missing_wall_time_excuses_a_clash_that_fits_in_it(judge, missing, length, found):
    report = judge(ended(1, 10, 86000, used=85990 - missing), ended(2, 1000, 1000 + length))
    assert confidences(report) == found
    assert (report["findings"][0]["cause"] == "wall-time-short") == (found == SUSPECTED)


@pytest.mark.parametrize(("start", "found"), [(1000, SUSPECTED), (2100, PROVEN)])
def test_a_resumption_shows_a_suspension_whose_record_is_lost(judge, start, found):
    records = record(2000, "r", 1), ran(1, 10, 3000), ended(2, start, start + 500)
    assert confidences(judge(*records)) == found


def test_a_newcomer_with_no_end_does_not_show_a_long_clash(judge):
    newcomer = record(1000, "S", 2, f"ctime=@0 start=@1000 {N1}")
    assert confidences(judge(newcomer, ended(1, 10, 9000, used=8800))) == SUSPECTED
    assert confidences(judge(newcomer, ended(1, 10, 9000))) == PROVEN


def test_two_jobs_may_be_suspended_in_turn(judge):
    records = ended(1, 10, 3010, used=2000), ended(2, 1010, 4010, used=2000)
    assert confidences(judge(*records)) == SUSPECTED


@pytest.mark.parametrize(("used", "found"), [(990, SUSPICION), (1900, CLASH)])
def test_a_suspension_between_two_polls(used, found):
    polls = poll(100, job(1, 10, resources_used__walltime=wall(90))) + poll(
        2000, job(1, 10, resources_used__walltime=wall(used)), job(2, 500, "C", end=1500)
    )
    assert summary(check(polls, "--tz", "UTC")) == found


def test_one_listing_of_both_jobs_outweighs_missing_wall_time():
    slow = job(1, 10, resources_used__walltime=wall(100))
    polls = poll(2000, slow, job(2, 1950)) + poll(2060, job(3, 2050, gpus="n1-gpu/1"))
    assert summary(check(polls, "--tz", "UTC")) == CLASH


@pytest.mark.parametrize("state", ["S", "H"])
@pytest.mark.parametrize(("start", "found"), [(150, SUSPICION), (50, CLASH), (350, CLASH)])
def test_a_job_that_is_listed_as_away_and_comes_back(state, start, found):
    def second(seconds):
        is_over = seconds > start + 60
        listed = job(2, start, "C" if is_over else "R", end=start + 60 if is_over else None)
        return [listed] if seconds > start else []

    states = {100: "R", 200: state, 300: "R", 400: "R"}
    polls = "".join(poll(t, job(1, 10, s), *second(t)) for t, s in states.items())
    assert summary(check(polls)) == found


@pytest.mark.parametrize("start_on_record", [2000, 2001, 10])
@pytest.mark.parametrize(
    ("start", "end", "found"), [(1000, 2000, []), (500, 900, PROVEN), (2100, 2200, PROVEN)]
)
def test_a_checkpoint_ends_a_run_and_a_restart_begins_one(
    judge, start_on_record, start, end, found
):
    records = [first(10, "S"), record(1000, "C", 1), record(2000, "T", 1)]
    report = judge(*records, ended(1, start_on_record, 3000, used=1990), ended(2, start, end))
    assert (confidences(report), report["totals"]["runs"]) == (found, 3)


@pytest.mark.parametrize(
    ("words", "found"), [("Checkpointed and held", []), ("Checkpointed", PROVEN)]
)
def test_torque_may_checkpoint_a_job_and_let_it_run(judge, words, found):
    records = first(10, "S"), record(1000, "C", 1, words), ran(1, 10, 3000), ended(2, 1500, 2000)
    assert confidences(judge(*records)) == found


@pytest.mark.parametrize(
    ("last", "found"),
    [
        (record(3000, "R", 1), SUSPECTED),
        (record(3000, "D", 1), []),
        (record(3000, "a", 1, "Priority=5"), SUSPECTED),
        (ended(1, 10, 3000, kind="R"), PROVEN),
        (record(3000, "z", 1), PROVEN),
    ],
)
def test_only_a_sign_of_life_proves_that_the_holder_was_there(judge, last, found):
    assert confidences(judge(first(10, "S"), ended(2, 1500, 2000), last)) == found


def test_a_repeated_block_changes_nothing():
    again = record(30, "S", 1, f"user=u ctime=@0 start=@30 {N1}")
    block = first(10, "S") + record(30, "R", 1) + again
    runs = [("1.s", 1, "n1", None, at(10), at(30)), ("1.s", 2, "n1", None, at(30), at(90))]
    assert holds(block + block + ended(1, 30, 90)) == runs


@pytest.mark.parametrize(("seconds", "found"), [(1000, SUSPECTED), (2500, PROVEN)])
def test_an_unknown_record_casts_doubt_from_then_on(judge, seconds, found):
    report = judge(ended(1, 10, 3000), record(seconds, "x", 1), ended(2, 1500, 2000))
    assert confidences(report) == found
    row = coverage(report, "gpu-overcommit")
    assert row["status"] == "partial"
    assert re.search(r"log:\d: a record of an unknown type", row["reason"])


def test_an_unknown_record_about_no_running_job_is_only_named(judge, tmp_path):
    report = judge(ended(1, 10, 3000), record(3500, "x", 1), record(3600, "x", 9))
    assert (coverage(report, "gpu-overcommit")["status"], report["totals"]["jobs"]) == (
        "checked",
        1,
    )
    assert "log:2: records of type 'x' are not known" in run("check", tmp_path).stderr


def test_an_unknown_state_proves_nothing():
    report = check(poll(60, job(1, 10, "Z"), job(2, 50)))
    assert summary(report) == SUSPICION
    assert "unknown state" in coverage(report, "double-allocation")["reason"]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (
            record(90, "E", 2, f"ctime=@0 start=0 end=@90 resources_used.walltime={wall(60)}"),
            "more:1: a job that had run",
        ),
        (
            record(90, "E", 2, f"ctime=@0 start=@80 {N2} end=@20"),
            "more:1: a run ends before it starts",
        ),
        (first(10, "S", N2), "different GPUs or hosts"),
        (record(60, "L", "license", "floating license hour:0"), "more:1: this log ends without"),
    ],
)
def test_books_that_do_not_balance(judge, more, words):
    assert coverage(judge(ended(1, 10, 50)), "gpu-overcommit")["status"] == "checked"
    row = coverage(judge(ended(1, 10, 50), more=more), "gpu-overcommit")
    assert row["status"] == "partial"
    assert words in row["reason"]


def test_no_advice_asks_for_a_file_that_was_given(judge, tmp_path):
    def reasons(report):
        return " ".join(row["reason"] or "" for row in report["coverage"])

    assert "pbsnodes -av" in reasons(check(ended(1, 10, 50)))
    assert not re.search("pbsnodes -av|inventory", reasons(judge(ended(1, 10, 50))))
    torque = ended(1, 10, 50, "exec_host=n1/0 Resource_List.nodes=1:gpus=1")
    assert "qstat -f" in reasons(judge(torque))
    assert "qstat -f" not in reasons(judge(torque, polls=poll(70, job(2, 60))))


def of_server(line, server):
    return line.replace(".s;", f".{server};")


def test_two_servers_with_the_same_node_names_are_refused(judge, tmp_path):
    write(tmp_path, log=ended(1, 10, 100), other=of_server(ended(1, 50, 200), "beta"))
    error = run("check", tmp_path, status=2).stderr
    assert re.search(r"other:1.* beta", error)
    assert "log:1" in error
    apart = judge(ended(1, 10, 100), other=of_server(ended(1, 50, 200, N2), "beta"))
    assert (apart["findings"], apart["totals"]["jobs"]) == ([], 2)
    with_domain = judge(ended(1, 10, 100), other=of_server(ended(2, 50, 200), "s.example"))
    assert confidences(with_domain) == PROVEN


def test_another_servers_job_in_the_same_file_proves_nothing(judge):
    own = ended(1, 10, 100), ended(2, 50, 200), ended(3, 300, 400)
    report = judge(*own, of_server(ended(1, 350, 500), "beta"))
    assert confidences(report) == PROVEN + SUSPECTED
    assert report["findings"][1]["cause"] == "other-server"


@pytest.mark.parametrize(
    "value", ["00", ".5", "5.", "+1", "inf", "nan", "0x0p0", "1e999", "9" * 20, r'"it\'s \user"']
)
def test_values_that_openpbs_prints_as_they_are(tmp_path, value):
    jobs = pro(1, 10, "n1"), pro(2, 20, "n1", Variable_List__X="VALUE")
    listing = as_json(60, *jobs).replace('"VALUE"', value)
    report = ask("check", write(tmp_path, listing=listing, nodes=node(gpus=1)))
    assert (confidences(report), malformed(report)) == (PROVEN, 0)


@pytest.mark.parametrize(("used", "found"), [(1000, SUSPECTED), (2988, PROVEN)])
def test_the_history_of_a_job_that_was_suspended(tmp_path, used, found):
    listing = text(
        pro(1, 10, "n1", state="F", obittime=local(3000), resources_used__walltime=wall(used)),
        pro(2, 500, "n1", state="F", obittime=local(2400)),
    )
    assert confidences(ask("check", write(tmp_path, listing=listing, nodes=node(gpus=1)))) == found


def take_turns(chance):
    """Gives the spans in which each job has the only GPU. The others are suspended meanwhile."""
    spans, live, now = {}, [], 10
    for _ in range(40):
        if not live or chance.random() < 0.5:
            live.append(len(spans) + 1)
            number = live[-1]
        else:
            number = chance.choice(live)
        length = chance.choice([200, 700, 5000])
        spans.setdefault(number, []).append((now, now + length))
        now += length
        if chance.random() < 0.4:
            live.remove(number)
    return spans


@pytest.mark.parametrize("has_pause_records", [False, True])
@pytest.mark.parametrize("period", [None, 97, 1501])
@pytest.mark.parametrize("seed", range(4))
def test_jobs_that_take_turns_are_never_proven_to_clash(judge, seed, period, has_pause_records):
    chance = random.Random(seed)
    spans = take_turns(chance)
    last = max(turns[-1][1] for turns in spans.values())

    def used(turns, time):
        return sum(max(min(end, time) - start, 0) for start, end in turns)

    def listed(number, turns, time):
        state = "R" if any(start <= time < end for start, end in turns) else "S"
        elapsed = wall(max(used(turns, time) - chance.randrange(120), 0))
        return pro(number, turns[0][0], "n1", state=state, resources_used__walltime=elapsed)

    records = [ended(90, last + 10, last + 900, N2), ended(91, last + 300, last + 600, N2)]
    for number, turns in spans.items():
        start, end = turns[0][0], turns[-1][1]
        records.append(record(start, "S", number, f"ctime=@0 start=@{start} {N1}"))
        for (_, paused), (resumed, _) in zip(turns, turns[1:], strict=False):
            if has_pause_records and resumed > paused:
                records += [record(paused, "z", number), record(resumed, "r", number)]
        records.append(ended(number, start, end, used=used(turns, end)))
    records[2:] = [line for line in records[2:] if chance.random() < 0.9]
    polls = "".join(
        poll(time, *(listed(n, t, time) for n, t in spans.items() if t[0][0] <= time < t[-1][1]))
        for time in (range(50, last, period) if period else [])
    )
    findings = judge(*records, **({"polls": polls} if polls else {}))["findings"]
    proven = [finding["jobs"] for finding in findings if finding["confidence"] == "proven"]
    assert proven == [["91.s", "90.s"]]
