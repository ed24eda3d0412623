"""Properties that must hold on any history. LEASETRACE_SEEDS=N tries N seeds in place of a few."""

import gzip
import os
from random import Random

import pytest
from harness import ask, at, proven, run
from oracle import Oracle, log_of, random_history

SEEDS = range(int(os.environ.get("LEASETRACE_SEEDS", "12")))
ABOUT_A_GPU = ("double-allocation", "missing-lease", "expired-lease", "leaked-lease")


def random_lines(random, mistakes):
    return log_of(random_history(random, mistakes)).splitlines(True)


def check(folder, files, *options):
    """Checks the files, given in the order of the dict."""
    folder.mkdir()
    for name, lines in files.items():
        data = "".join(lines).encode()
        (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return ask("check", *(folder / name for name in files), *options)


def essence(report):
    for finding in report["findings"]:
        finding["evidence"] = [line["text"] for line in finding["evidence"]]
    return {key: value for key, value in report.items() if key != "sources"}


def split(random, lines, count):
    cuts = [0, *sorted(random.sample(range(1, len(lines)), count - 1)), len(lines)]
    return list(zip(cuts, cuts[1:], strict=False))


def rotations(random, parts):
    """The parts under logrotate's names, in a random order."""
    names = [f"m.log.{n}{random.choice(['', '.gz'])}" for n in range(len(parts) - 1, 0, -1)] + [
        "m.log"
    ]
    return dict(random.sample(list(zip(names, parts, strict=True)), len(parts)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mistakes", [0, 0.04, 0.15])
def test_the_checks_agree_with_brute_force(seed, mistakes):
    events = random_history(Random(seed), mistakes)
    expected = sorted(
        (check, job, at(time), *gpu) for check, job, time, *gpu in Oracle(events).findings
    )
    report = ask("check", "-", stdin=log_of(events))
    found = [
        (f["check"], f["jobs"][0], f["start"], *[f["gpu"]] * (f["check"] in ABOUT_A_GPU))
        for f in proven(report)
    ]
    assert sorted(found) == expected
    assert len(found) == len(report["findings"])
    assert mistakes or report["verdict"] == "clean"


def test_the_random_histories_have_every_fault():
    checks = {
        finding[0]
        for seed in range(12)
        for finding in Oracle(random_history(Random(seed), 0.15)).findings
    }
    assert len(checks) == 9


@pytest.mark.parametrize("seed", SEEDS)
def test_splitting_reordering_and_repeating_change_nothing(tmp_path, seed):
    random = Random(seed)
    lines = random_lines(random, 0.05)
    expected = essence(check(tmp_path / "whole", {"m.log": lines}))
    bounds = split(random, lines, random.randint(2, 9))
    parts = [lines[start:end] for start, end in bounds]
    assert essence(check(tmp_path / "rotated", rotations(random, parts))) == expected
    overlapping = [lines[max(start - random.randint(8, 40), 0) : end] for start, end in bounds]
    copies = {
        f"copy-{random.random()}": part for part in [*overlapping, random.choice(overlapping)]
    }
    assert essence(check(tmp_path / "copies", copies)) == expected
    assert essence(check(tmp_path / "twice", {"m.log": lines + lines})) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_clean_log_stays_clean_in_parts_of_any_name(tmp_path, seed):
    random = Random(seed)
    lines = random_lines(random, 0)
    parts = {
        f"x{chr(97 + i)}": lines[start:end]
        for i, (start, end) in enumerate(split(random, lines, 6))
    }
    assert check(tmp_path / "parts", parts)["verdict"] == "clean"


@pytest.mark.parametrize("seed", SEEDS)
def test_less_of_a_clean_history_never_proves_a_fault(tmp_path, seed):
    random = Random(seed)
    lines = random_lines(random, 0)
    text = "".join(lines)
    start, end = sorted(random.sample(range(len(text) - 500), 2))
    for piece in text[start:], text[: end + 500], text[start : end + 500]:
        assert proven(ask("check", "-", stdin=piece)) == []
    files = rotations(random, [lines[start:end] for start, end in split(random, lines, 7)])
    lost = f"m.log.{random.randint(1, 5)}"
    report = check(
        tmp_path / "rotated",
        {name: part for name, part in files.items() if not name.startswith(lost)},
    )
    assert (proven(report), report["verdict"]) == ([], "unknown")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_hole_between_files_of_any_name_is_noticed(tmp_path, seed):
    random = Random(seed)
    lines = log_of(random_history(random, 0, steps=160)).splitlines(True)
    start = random.randint(30, len(lines) - 90)
    report = check(tmp_path / "logs", {"monday": lines[:start], "friday": lines[start + 60 :]})
    assert (proven(report), report["verdict"]) == ([], "unknown")


@pytest.mark.parametrize("seed", SEEDS)
def test_late_lines_and_clock_steps_never_prove_a_fault(seed):
    random = Random(seed)
    events = random_history(random, 0)
    late = list(events)
    for i in random.sample(range(7, len(events) - 1, 3), 15):
        if late[i]["time"] != late[i + 1]["time"]:
            late[i : i + 2] = late[i + 1], late[i]
    assert proven(ask("check", "-", stdin=log_of(late))) == []
    step, at_line = (
        random.choice([2, 8, 30, 100]),
        random.randint(len(events) // 2, len(events) - 20),
    )
    for event in events[at_line:]:
        event.update({key: event[key] - step for key in ("time", "expires") if key in event})
    assert proven(ask("check", "-", stdin=log_of(events))) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_logs_and_their_case_file_give_the_same_answers(tmp_path, seed):
    random = Random(seed)
    lines = random_lines(random, 0.05)
    files = rotations(random, [lines[start:end] for start, end in split(random, lines, 3)])
    logs, case = tmp_path / "logs", tmp_path / "case.db"
    expected = essence(check(logs, files))
    for name in files:
        run("ingest", "--db", case, logs / name, status=0)
    assert essence(ask("check", case)) == expected
    moment = random.choice(lines).split()[0]
    for question in ["timeline"], ["state", "--at", moment], ["replay"]:
        assert ask(*question, case) == ask(*question, logs)
