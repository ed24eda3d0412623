"""`replay --allocator`: the protocol, the example, and allocators that misbehave."""

import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import BINARY, CORPUS, ROOT, ask, at, native, run

EXAMPLE = ROOT / "examples/allocator"
THREE_BUGS = CORPUS / "manager/three-bugs/logs"
ONE_JOB = native("""
    0 gpu gpu=g0 node=n0 type=A100
    1 submit job=a
    1 assign job=a gpu=g0
    1 lease job=a gpu=g0 expires=900
    61 end job=a
    61 release job=a gpu=g0
""")
DONE = """echo '{"event":"done"}'"""


def python(path):
    return shlex.join([sys.executable, str(path)])


def on_submit(*lines, otherwise=":"):
    """A shell allocator that answers each submission with these lines."""
    reply = shlex.join(["printf", "%s\\n", *lines])
    cases = f"*submit*) {reply};; *decide*) {DONE};; *) {otherwise};;"
    return f"while read -r line; do case $line in {cases} esac; done"


def is_gone(pid):
    for _ in range(500):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def test_the_buggy_example_reproduces_the_incident():
    command = python(EXAMPLE / "allocator.py")
    result = ask("replay", "--allocator", command, THREE_BUGS, status=1)
    assert (result["verdict"], result["allocator"]) == ("fail", command)
    assert result["remaining"] == result["recorded"]["findings"] != {}
    assert result["first_divergence"] is None


def test_the_patched_example_passes_and_decides_as_the_corrected_allocator(tmp_path):
    shutil.copy(EXAMPLE / "allocator.py", tmp_path)
    subprocess.run(["patch", "-p1", "-i", EXAMPLE / "fix.patch"], cwd=tmp_path, check=True)
    theirs = ask("replay", "--allocator", python(tmp_path / "allocator.py"), THREE_BUGS, status=0)
    assert theirs["fixed"] == theirs["recorded"]["findings"] != {}
    assert theirs["replayed"] == ask("replay", THREE_BUGS)["replayed"]


def test_an_allocator_that_starts_nothing_fails():
    result = ask("replay", "--allocator", on_submit(), "-", stdin=ONE_JOB, status=1)
    assert result["unfinished_jobs"] == ["a"]


def test_it_cannot_excuse_its_own_fault():
    excuse = '{"event":"assign","job":"a","gpu":"g0","doubt":true,"leased":true,"shares":1}'
    done = run("replay", "--allocator", on_submit(excuse), "--emit", "-", "-", stdin=ONE_JOB)
    assert f"{at(1)} assign job=a gpu=g0\n" in done.stdout


def test_what_it_is_told(tmp_path):
    scene = native("""
        0 gpu gpu=0,1 node=n0
        0 gpu gpu=0 node=n1
        1 health node=n0 healthy=false
        2 gpu gpu=n0/1 type=T4
        3 health gpu=n1/0 healthy=false
    """)
    heard = tmp_path / "heard"
    run("replay", "--allocator", f"tee {heard} | {on_submit()}", "-", stdin=scene)
    told = [json.loads(line) for line in heard.read_text().splitlines()]
    assert [(m["event"], m["gpu"], m.get("healthy")) for m in told if "gpu" in m] == [
        ("gpu", "0", None),
        ("gpu", "1", None),
        ("gpu", "n1/0", None),
        ("health", "0", False),
        ("health", "1", False),
        ("gpu", "1", None),
        ("health", "1", False),
        ("health", "n1/0", False),
    ]
    assert [m["time"] for m in told if m["event"] == "decide"] == [at(s) for s in range(4)]


def test_a_job_without_gpus_starts_on_a_node():
    scene = ONE_JOB.replace("submit job=a", "submit job=a gpus=0")
    start = on_submit('{"event":"assign","job":"a","nodes":["n0"]}')
    assert ask("replay", "--allocator", start, "-", stdin=scene)["unfinished_jobs"] == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("hello", "it is not JSON"),
        ("[1]", '"event" must be'),
        ('{"event":"end","job":"a"}', '"event" must be'),
        ('{"event":"assign","job":"a","gpu":"g9"}', "there is no GPU 'g9'"),
        ('{"event":"release","job":"a","gpu":["g0","g9"]}', "there is no GPU 'g9'"),
        ('{"event":"assign","job":"b","gpu":"g0"}', "job 'b' was never submitted"),
        ('{"event":"preempt","job":"a","by":"b"}', "job 'b' was never submitted"),
        ('{"event":"assign","job":"a"}', "has no gpu"),
        ('{"event":"assign","job":"a","gpu":"g0","nodes":"n9"}', "there is no node 'n9'"),
        ('{"event":"lease","gpu":"g0"}', "has no job"),
        ('{"event":"lease","job":"a","gpu":"g0","expires":5}', "is not an RFC 3339 time"),
        ('{"event":"done","wake":"soon"}', '"wake" is not'),
        ('{"event":"done"}', 'after its last "done"'),
    ],
)
def test_nonsense_is_shown(line, complaint):
    done = run("replay", "--allocator", on_submit(line), "-", stdin=ONE_JOB, status=2)
    assert complaint in done.stderr and f"< {line}" in done.stderr


def test_starting_a_job_that_has_ended_is_nonsense():
    start = '{"event":"assign","job":"a","gpu":"g0"}'
    again = f"case $line in *end*) echo '{start}';; esac"
    done = run("replay", "--allocator", on_submit(start, otherwise=again), "-", stdin=ONE_JOB)
    assert done.returncode == 2 and "which has ended" in done.stderr


@pytest.mark.parametrize(
    ("command", "complaints"),
    [
        ("echo broken >&2; exit 7", ["status 7 before the replay was over", "broken", "decide"]),
        ("true", ["status 0 before the replay was over"]),
        ("kill -TERM $$", ["killed by signal 15"]),
        ("sleep 60 & exit 4", ["status 4"]),
        ("no-such-allocator", ["status 127", "not found"]),
        (on_submit() + "; exit 5", ["status 5 when its input was closed"]),
        ("head -c 3000000 /dev/zero", ["a line of more than"]),
        ("seq 100000 >&2; exit 1", ["the end of its standard error", "100000"]),
    ],
)
def test_a_crash_is_shown(command, complaints, tmp_path):
    emitted = tmp_path / "out.log"
    done = run("replay", "--allocator", command, "--emit", emitted, "-", stdin=ONE_JOB, status=2)
    assert all(complaint in done.stderr for complaint in complaints), done.stderr
    assert not emitted.exists()


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [("wait", 'did not say "done"'), (on_submit() + "; wait", "did not exit")],
)
def test_a_hang_ends_its_whole_group(ending, complaint):
    command = f"sleep 600 & echo $! >&2; {ending}"
    done = run("replay", "--allocator", command, "--timeout", "1s", "-", stdin=ONE_JOB, status=2)
    assert complaint in done.stderr
    assert is_gone(int(done.stderr.split()[-1]))


def test_an_interrupt_ends_its_whole_group(tmp_path):
    (tmp_path / "in.log").write_text(ONE_JOB)
    command = "read line; sleep 600 & echo $! >pid; kill -TERM $PPID; wait"
    done = subprocess.run([BINARY, "replay", "--allocator", command, "in.log"], cwd=tmp_path)
    assert done.returncode == -signal.SIGTERM
    assert is_gone(int((tmp_path / "pid").read_text()))


def test_full_pipes_in_every_direction_do_not_deadlock():
    scene = native("".join(f"0 gpu gpu=g{i}\n" for i in range(3000)))
    chatter = "yes '' | head -n 200000; seq 50000 >&2"
    command = f"{chatter}; grep --line-buffered decide | {on_submit()}"
    assert ask("replay", "--allocator", command, "-", stdin=scene)["replayed"]["runs"] == 0


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--allocator", "cat", "--timeout", "0"], "--timeout takes"),
        (["--allocator", " "], "--allocator takes"),
        (["--allocator", "cat", "--defect", "ignore-preference"], "cannot go with"),
    ],
)
def test_bad_options(options, complaint):
    assert complaint in run("replay", *options, "-", stdin=ONE_JOB, status=2).stderr
