"""record: a stamped file of whole polls, whatever the command or the recorder suffers."""

import json
import os
import re
import resource
import signal
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from harness import BINARY, run

STAMP = re.compile(r"^# leasetrace poll (\S+) took_ms=\d+ bytes=(\d+)\n", re.MULTILINE)


def polls(path):
    """The output of each poll, checked against the length in its stamp."""
    before, *parts = STAMP.split(path.read_text())
    assert before == ""
    assert [int(length) for length in parts[1::3]] == [len(text) for text in parts[2::3]]
    return parts[2::3]


def record(path, *command, count=1, options=(), status=0):
    return run(
        "record",
        "--every",
        "10ms",
        "--count",
        count,
        *options,
        "-o",
        path,
        "--",
        *command,
        status=status,
    )


def second_poll_does(tmp_path, action):
    """A command that prints the number of its run, and on the second also does that."""
    script = f'echo >> "$0"; n=$(wc -l < "$0"); echo "poll $n"; if [ "$n" = 2 ]; then {action}; fi'
    return ["sh", "-c", script, tmp_path / "runs"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def test_polls_are_appended_and_no_shell_is_involved(tmp_path):
    path = tmp_path / "p"
    record(path, "printf", "%s", "$HOME; *", count=2)
    record(path, "true")
    assert polls(path) == ["$HOME; *\n", "$HOME; *\n", ""]


def test_the_stamp_is_local_time_with_its_offset():
    before = datetime.now(UTC).replace(microsecond=0)
    done = run(
        "record", "--for", "1ms", "-o", "-", "--", "true", env={"TZ": "America/St_Johns"}, status=0
    )
    stamp = STAMP.fullmatch(done.stdout).group(1)
    assert stamp[-6:] in ("-03:30", "-02:30")
    assert before <= datetime.fromisoformat(stamp) <= datetime.now(UTC)


def test_long_output_is_kept_whole(tmp_path):
    record(tmp_path / "p", "seq", 200000)
    assert polls(tmp_path / "p")[0].split() == [str(n) for n in range(1, 200001)]


@pytest.mark.parametrize(("action", "cause"), [("exit 7", "status 7"), ("kill -9 $$", "signal 9")])
def test_a_failed_poll_is_left_out(tmp_path, action, cause):
    done = record(tmp_path / "p", *second_poll_does(tmp_path, action), count=3)
    assert polls(tmp_path / "p") == ["poll 1\n", "poll 3\n"]
    assert cause in done.stderr


def test_a_hung_poll_is_killed_with_its_children(tmp_path):
    command = second_poll_does(tmp_path, 'sleep 600 & echo $! > "$0.pid"; wait')
    done = record(tmp_path / "p", *command, count=3, options=["--timeout", "3s"])
    assert polls(tmp_path / "p") == ["poll 1\n", "poll 3\n"]
    assert "did not finish in 3 s" in done.stderr
    wait_for(lambda: is_gone(int((tmp_path / "runs.pid").read_text())))


def test_a_daemon_that_keeps_the_pipe_does_not_hold_up_the_poll(tmp_path):
    record(tmp_path / "p", "sh", "-c", "sleep 600 2>/dev/null & echo $!")
    daemon = int(polls(tmp_path / "p")[0])
    assert not is_gone(daemon)
    os.kill(daemon, signal.SIGKILL)


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_being_killed_loses_only_the_current_poll(tmp_path, stop, status):
    path, waiting = tmp_path / "p", tmp_path / "runs.waiting"
    command = second_poll_does(tmp_path, 'touch "$0.waiting"; while echo more; do sleep 0.1; done')
    with subprocess.Popen(
        [BINARY, "record", "--every", "10ms", "--timeout", "5m", "-o", path, "--", *command]
    ) as rec:
        try:
            wait_for(waiting.exists)
            assert "another recorder" in record(path, "true", status=2).stderr
        finally:
            rec.send_signal(stop)
    assert rec.returncode == status
    record(path, "echo", "again")
    assert polls(path) == ["poll 1\n", "again\n"]


@pytest.mark.parametrize("lost", [1, 2, 10, 60])
def test_a_poll_that_a_crash_cut_is_dropped_on_resuming(tmp_path, lost):
    path = tmp_path / "p"
    record(path, "seq", 3, count=2)
    path.write_bytes(path.read_bytes()[:-lost])
    assert "cut short" in record(path, "echo", "again").stderr
    assert polls(path) == ["1\n2\n3\n", "again\n"]


def test_a_file_from_a_date_loop_is_continued(tmp_path):
    path, old = tmp_path / "p", "Sun Mar  1 10:00:00 UTC 2026\nold"
    path.write_text(old)
    record(path, "true")
    assert path.read_text().startswith(f"{old}\n# leasetrace poll ")


def test_a_full_disk_leaves_whole_polls(tmp_path):
    done = subprocess.run(
        [
            BINARY,
            "record",
            "--every",
            "10ms",
            "--count",
            "9",
            "-o",
            tmp_path / "p",
            "--",
            "seq",
            "100000",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "File too large" in done.stderr
    assert len(polls(tmp_path / "p")) == 2


def test_mistakes(tmp_path):
    path = tmp_path / "p"
    assert "without a shell" in record(path, "echo two words", status=2).stderr
    assert "nothing was recorded" in record(path, "false", count=2, status=2).stderr
    assert "needs a command" in record(path, status=2).stderr
    assert "--count" in record(path, "true", count=0, status=2).stderr
    assert "--every" in record(path, "true", options=["--every", "0"], status=2).stderr
    assert "needs --output" in run("record", "--", "true", status=2).stderr
    assert "No such file" in record(tmp_path / "gone/p", "true", status=2).stderr
    path.write_text("a daemon's log\n")
    assert "not a file of polls" in record(path, "true", status=2).stderr
    assert path.read_text() == "a daemon's log\n"


def test_json_gives_the_counts_of_polls(tmp_path):
    done = run("record", "--json", "--count", "1", "-o", tmp_path / "polls", "--", "echo", "x")
    assert json.loads(done.stdout) == {"schema": 1, "recorded": 1, "failed": 0}
