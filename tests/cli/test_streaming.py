"""A long lone log is judged while it is read, on two threads. The result must not show that."""

import random
import sys
from datetime import datetime

import pytest
from harness import ROOT, ask, run

sys.path.insert(0, str(ROOT / "tests/bench"))
import workloads  # noqa: E402

BUGS = "ignore-preference,lease-not-written,unranked-preemption"


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    log = tmp_path_factory.mktemp("streaming") / "manager.log"
    demand = "".join(workloads.demand(3, workloads.Site(gpus=32, jobs=6000, load=0.9, sizes=(1,))))
    run("replay", "--defect", BUGS, "--emit", log, "-", stdin=demand, status=1)
    return log.read_text().splitlines(keepends=True)


def streamed_as_whole(folder, command, lines):
    """A second file, though empty, makes the loader hold all the events."""
    log, empty = folder / "given.log", folder / "other.log"
    log.write_text("".join(lines))
    empty.write_text("")
    streamed, whole = ask(command, log), ask(command, log, empty)
    whole.get("sources", [None]).pop()
    assert streamed == whole
    return streamed


def swap_late_lines(lines):
    at = next(n for n in range(30000, 31000) if lines[n][:24] != lines[n + 1][:24])
    return [*lines[:at], lines[at + 1], lines[at], *lines[at + 2 :]]


def spoil_some(lines):
    chosen = set(random.Random(1).sample(range(len(lines)), 5))
    return ["x" + line if n in chosen else line for n, line in enumerate(lines)]


@pytest.mark.parametrize("command", ["check", "replay"])
@pytest.mark.parametrize(
    "change",
    [
        list,
        swap_late_lines,
        spoil_some,
        lambda lines: lines + lines,
        lambda lines: [*lines[:-1], lines[-1].replace("Z", "", 1)],
    ],
    ids=["in order", "out of order", "malformed", "twice", "no zone at the end"],
)
def test_same_result_as_when_read_whole(lines, tmp_path, command, change):
    streamed_as_whole(tmp_path, command, change(lines))


def mixed_accounting():
    """Overlaps, requeues, runs with no end, jobs that never start, and ids that are out of order."""
    chance = random.Random(2)
    rows = ["JobID|User|State|Submit|Start|End|NodeList|ReqTRES|AllocTRES\n"]
    for each in workloads.runs(seed=2, count=8000, nodes=4):
        submit, start, end = map(workloads.clock, (each.start - 3000, each.start, each.end))
        job, state, node, got = each.job, "COMPLETED", f"gpu{each.node}", "cpu=1,gres/gpu=1"
        odd = chance.randrange(200)
        if odd == 0:
            state, end = "RUNNING", "Unknown"
        elif odd == 1:
            state, start, node, got = "CANCELLED", "None", "None assigned", ""
        elif odd == 2:
            got = "cpu=1"
        elif odd == 3:
            end = start
        elif odd == 4:
            state = "PREEMPTED"
        elif odd < 8:
            job = max(job - chance.randrange(3000), 1)
        rows.append(f"{job}|u|{state}|{submit}|{start}|{end}|{node}|cpu=1,gres/gpu=1|{got}\n")
    return rows


def with_epoch_times(rows):
    """Some jobs are there twice, and the second row shows that the first is an hour ahead of UTC."""
    again = []
    for row in rows[1:300]:
        cells = row.split("|")
        if cells[2] == "COMPLETED":
            times = (datetime.fromisoformat(f"{cell}+01:00") for cell in cells[3:6])
            again.append(
                "|".join([*cells[:3], *(f"{t.timestamp():.0f}" for t in times), *cells[6:]])
            )
    return rows + again


@pytest.mark.parametrize("command", ["check", "replay"])
@pytest.mark.parametrize(
    "change",
    [
        list,
        lambda rows: [rows[0], *reversed(rows[1:])],
        lambda rows: [*rows, "9" + rows[1].replace("|", "9999|", 1)],
        with_epoch_times,
    ],
    ids=["as it is", "reversed", "the last id is the first job", "zone revealed"],
)
def test_lone_accounting_gives_the_same_result_too(tmp_path, command, change):
    report = streamed_as_whole(tmp_path, command, change(mixed_accounting()))
    assert command == "replay" or (report["findings"] and report["totals"]["runs"] > 7900)


@pytest.mark.parametrize("command", ["check", "replay"])
def test_same_bytes_with_any_number_of_threads(lines, command):
    outputs = {
        run(command, "--json", "-", stdin="".join(lines), env={"LEASETRACE_THREADS": count}).stdout
        for count in ("1", "2", "8")
    }
    assert len(outputs) == 1 and "double-allocation" in outputs.pop()
