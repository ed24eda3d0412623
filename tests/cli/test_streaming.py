"""A long lone log is judged while it is read, on two threads. The result must not show that."""

import random
import sys

import pytest
from harness import ROOT, ask, run

sys.path.insert(0, str(ROOT / "bench"))
import workloads  # noqa: E402

BUGS = "ignore-preference,lease-not-written,unranked-preemption"


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    log = tmp_path_factory.mktemp("streaming") / "manager.log"
    demand = "".join(workloads.demand(seed=3, gpus=32, jobs=6000, load=0.9))
    run("replay", "--defect", BUGS, "--emit", log, "-", stdin=demand, status=1)
    return log.read_text().splitlines(keepends=True)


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
    log, empty = tmp_path / "manager.log", tmp_path / "other.log"
    log.write_text("".join(change(lines)))
    empty.write_text("")
    streamed, whole = ask(command, log), ask(command, log, empty)
    whole.get("sources", [None]).pop()
    assert streamed == whole


@pytest.mark.parametrize("command", ["check", "replay"])
def test_same_bytes_with_any_number_of_threads(lines, command):
    outputs = {
        run(command, "--json", "-", stdin="".join(lines), env={"LEASETRACE_THREADS": count}).stdout
        for count in ("1", "2", "8")
    }
    assert len(outputs) == 1 and "double-allocation" in outputs.pop()
