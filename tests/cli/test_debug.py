"""The debugger, from a script and at a terminal."""

import json
import os
import pty
import select
import subprocess
from itertools import pairwise
from random import Random

import pytest
from cases import CLASH, unruly_log
from harness import BINARY, SANITIZED, ask, at, run


@pytest.fixture
def log(tmp_path):
    (tmp_path / "m.log").write_text(CLASH)
    return tmp_path / "m.log"


def answers(log, *commands):
    done = run("debug", "--json", log, stdin="\n".join(commands), status=0)
    return [json.loads(line) for line in done.stdout.splitlines()]


def positions(log, *commands):
    return [answer["position"] for answer in answers(log, *commands) if "position" in answer]


def test_step_and_back_stop_at_the_ends(log):
    commands = "back", "step", "step 3", "back 2", "where", "step 99", "step", "back 99"
    assert positions(log, *commands) == [0, 1, 4, 2, 2, 16, 16, 0]


def test_goto(log):
    places = "10:01", "+1m", "-30s", "7", "#2", "finding 1", "end", "start"
    assert positions(log, *(f"goto {place}" for place in places)) == [9, 13, 10, 7, 12, 9, 16, 0]


@pytest.mark.parametrize(
    ("what", "stops"),
    [
        ("job b", [6, 7, 9, 14]),
        ("gpu g1", [2, 10]),
        ("node n1", [2, 10]),
        ("event assign", [4, 9, 12]),
        ("check", [9, 12]),
        ("check double-allocation", [12]),
        ("check leaked-lease", []),
    ],
)
def test_a_breakpoint_stops_at_the_same_events_both_ways(log, what, stops):
    count = len(stops) + 1
    seen = positions(log, f"break {what}", *["continue"] * count, *["reverse-continue"] * count)
    assert seen == [*stops, 16, *reversed(stops), 0]


def test_a_gpu_breakpoint_sees_the_end_of_its_holder(log):
    assert positions(log, "goto 13", "break gpu g0", "continue") == [13, 14]


def test_delete(log):
    commands = "b job c", "b event preempt", "delete 2", "c", "delete", "c"
    assert positions(log, *commands) == [11, 16]


def test_a_stop_shows_its_finding_and_source_line(log):
    _, stop, listing = answers(log, "break check double-allocation", "continue", "list 1")
    lines = CLASH.splitlines()
    assert stop["findings"] == ask("check", log)["findings"][1:]
    assert stop["evidence"] == [{"path": str(log), "line": 12, "text": lines[11]}]
    assert [line["text"] for line in listing["lines"]] == lines[10:13]


def test_print_and_explain_agree_with_the_commands(log):
    _, printed, job, explained = answers(log, "goto 13", "print", "print job a", "explain")
    assert printed == {**ask("state", "--at", at(120), log), "command": "print"}
    assert (job["state"], len(job["events"])) == ("waiting", 5)
    assert explained == {**ask("explain", "--job", "c", log), "command": "explain"}


def test_print_does_not_know_the_future(log):
    assert answers(log, "goto 5", "print job c")[1]["state"] == "unseen"
    done = run("debug", "-e", "step", "-e", "print gpu g1", log, status=2)
    assert "so far" in done.stderr


def test_stepping_back_gives_the_state_that_stepping_forward_gave(log):
    log.write_text(unruly_log(1, 1200))
    stops = sorted({*Random(1).sample(range(1, 8500), 30), 4095, 4096, 4097, 8191, 8192, 8193})
    strides = [later - earlier for earlier, later in pairwise([0, *stops])]
    # One event at a time, so that no snapshot is used on the way out.
    steps = [line for stride in strides for line in ["step"] * stride + ["print"]]
    backs = [line for stride in reversed(strides) for line in ("print", f"back {stride}")]
    states = [answer for answer in answers(log, *steps, *backs) if answer["command"] == "print"]
    assert len(states) == 2 * len(stops)
    assert states == states[::-1]


def test_a_script_stops_at_its_first_mistake(log, tmp_path):
    (tmp_path / "steps").write_text("# a comment\n\nstep\nstpe\nstep\n")
    done = run("debug", "--script", tmp_path / "steps", log, status=2)
    assert "steps:4: there is no command 'stpe'; did you mean 'step'?" in done.stderr
    assert "[1/16]" in done.stdout and "[2/16]" not in done.stdout
    assert positions(log, "step", "quit", "step") == [1]


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("step -1", "takes a number"),
        ("continue 3", "takes no argument"),
        ("goto #3", "no finding #3"),
        ("goto lunch", "cannot read 'lunch'"),
        ("break", "break takes"),
        ("break job z", "no job 'z'"),
        ("break gpu z", "no GPU 'z'"),
        ("break check z", "no check 'z'"),
        ("delete 4", "no breakpoint 4"),
        ("print z", "print takes"),
        ("list", "no event yet"),
        ("explain", "this event names no job"),
    ],
)
def test_a_mistake_is_named(log, command, complaint):
    assert complaint in run("debug", "-e", command, log, status=2).stderr


def test_a_log_on_standard_input_needs_the_commands_from_elsewhere():
    assert "--script" in run("debug", "-", stdin=CLASH, status=2).stderr
    assert "--script" in run("debug", "--script", "-", "-", stdin=CLASH, status=2).stderr
    assert "[1/16]" in run("debug", "-e", "step", "-", stdin=CLASH, status=0).stdout


def test_at_a_terminal(log):
    ours, theirs = pty.openpty()
    env = {**os.environ, **SANITIZED, "TERM": "xterm", "NO_COLOR": "1", "HOME": str(log.parent)}
    env["ASAN_OPTIONS"] += ":detect_leaks=0"  # libedit never frees the name of a key's function
    debugger = subprocess.Popen(
        [BINARY, "debug", log], stdin=theirs, stdout=theirs, stderr=theirs, env=env
    )
    os.close(theirs)

    def expect(keys, wanted):
        os.write(ours, keys.encode())
        screen = ""
        while "(leasetrace) " not in screen.partition(wanted)[2]:
            assert select.select([ours], [], [], 120)[0], screen
            screen += os.read(ours, 4096).decode()

    try:
        expect("", "16 events")
        expect("step 2\n", "[2/16]")
        expect("\n", "[4/16]")  # an empty line repeats a move
        expect("\x1b[A\n", "[6/16]")  # the up arrow recalls it
        expect("stpe\n", "did you mean 'step'")
        expect("break ch\tdou\ta\t\n", "breakpoint 1, check double-allocation")
        expect("cont\t\n", "[12/16]")
        os.write(ours, b"quit\n")
        assert debugger.wait(120) == 0
    finally:
        debugger.kill()
        os.close(ours)
