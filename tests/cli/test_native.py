"""The native log in both forms, and what becomes of bad input."""

import gzip
import json

import pytest
from harness import CORPUS, ask, at, native, run, summary

THREE_BUGS = CORPUS / "manager/three-bugs/logs/manager.log"
LISTS = {"types", "prefer_gpus", "prefer_types"}
CLASH = native("1 assign job=a gpu=g\n2 assign job=b gpu=g\n3 end job=a\n4 end job=b")


def as_json(line):
    time, event, *pairs = line.split()
    record = {"time": time, "event": event}
    for key, value in (pair.split("=") for pair in pairs):
        if key in LISTS:
            record[key] = value.split(",")
        else:
            plain = value.isdigit() or value in ("true", "false")
            record[key] = json.loads(value) if plain else value
    return json.dumps(record)


def without_text(report):
    return [{**f, "evidence": [e["line"] for e in f["evidence"]]} for f in report["findings"]]


@pytest.mark.parametrize(
    "respell",
    [
        as_json,
        lambda line: line.replace(" ", "  "),
        lambda line: line.replace("Z", "+00:00"),
        lambda line: line + ' colour="light blue"',
        lambda line: " ".join(line.split()[:2] + line.split()[:1:-1]),
        lambda line: line + "\r",
    ],
    ids=["json", "blanks", "offset", "unknown key", "key order", "crlf"],
)
def test_every_spelling_gives_the_same_findings(respell):
    text = "".join(respell(line) + "\n" for line in THREE_BUGS.read_text().splitlines())
    expected = without_text(ask("check", THREE_BUGS))
    assert len(expected) == 78
    assert without_text(ask("check", "-", stdin=text)) == expected


def test_gzip_is_known_by_content(tmp_path):
    (tmp_path / "log.txt").write_bytes(gzip.compress(CLASH.encode()))
    (finding,) = ask("check", tmp_path)["findings"]
    assert finding["evidence"][0]["text"] == CLASH.splitlines()[0]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("yesterday assign job=c gpu=h", "RFC 3339"),
        ("2026-02-30T10:00:05.000Z assign job=c gpu=h", "RFC 3339"),
        ("2026-03-01T10:00:75.000Z assign job=c gpu=h", "RFC 3339"),
        (f"{at(5)} asign job=c gpu=h", "unknown event 'asign'"),
        (f"{at(5)} assign gpu=h", "has no job"),
        (f"{at(5)} assign job=c", "has no gpu"),
        (f"{at(5)} assign job=c h", "not key=value"),
        (f"{at(5)} submit job=c priority=high", "not a number"),
        (f"{at(5)} submit job=c gpus=-2", "whole number"),
        (f"{at(5)} submit job=c mem_mb=99999999999", "whole number"),
        (f"{at(5)} health gpu=h healthy=maybe", "true or false"),
        (f"{at(5)} lease job=c gpu=h expires=soon", "RFC 3339"),
        (f'{at(5)} submit job=c name="open', "closing quote"),
    ],
)
def test_malformed_line_is_counted_and_shown(line, cause):
    log = CLASH + line + "\n" + native("6 submit job=d\n7 submit job=e\n8 submit job=f")
    done = run("check", "--json", "-", stdin=log, status=1)
    assert "-:5: " in done.stderr and cause in done.stderr
    assert json.loads(done.stdout)["sources"][0]["malformed"] == 1
    assert "-:5: " in run("check", "--strict", "-", stdin=log, status=2).stderr


@pytest.mark.parametrize(
    "line",
    ['{"time":', '{"event":"end","job":"x"}', f'{{"time":"{at(9)}","event":"end","job":{{}}}}'],
)
def test_malformed_json_line_is_counted(line):
    report = ask("check", "-", stdin="\n".join([*map(as_json, CLASH.splitlines()), line]))
    assert (report["sources"][0]["malformed"], report["verdict"]) == (1, "faulty")


def test_named_file_must_be_usable_but_a_folder_may_hold_anything(tmp_path):
    (tmp_path / "notes.txt").write_text("shopping list\n")
    (tmp_path / "manager.log").write_text(CLASH)
    assert "No such file" in run("check", tmp_path / "absent", status=2).stderr
    assert "notes.txt: not a format" in run("check", tmp_path / "notes.txt", status=2).stderr
    assert [s["format"] for s in ask("check", tmp_path)["sources"]] == ["native", None]
    assert "skipped notes.txt" in run("check", tmp_path, status=1).stdout


def test_zone_applies_only_to_stamps_without_one():
    zoneless = CLASH.replace("Z", "")
    start = ask("check", "--tz", "Asia/Tokyo", "-", stdin=zoneless)["findings"][0]["start"]
    assert start == "2026-03-01T01:00:02.000Z"
    assert ask("check", "--tz", "Asia/Tokyo", "-", stdin=CLASH)["findings"][0]["start"] == at(2)
    assert "UTC is assumed" in run("check", "-", stdin=zoneless).stderr
    assert "unknown time zone" in run("check", "--tz", "Mars", "-", stdin=CLASH, status=2).stderr


def test_awkward_names_survive_a_replay(tmp_path):
    job = r'"a \"b\" \\ c"'
    log = f"{at(1)} submit job={job}\n{at(1)} assign job={job} gpu=g\n{at(2)} end job={job}\n"
    run("replay", "--emit", tmp_path / "again.log", "-", stdin=log, status=0)
    assert ask("timeline", tmp_path / "again.log")["holds"][0]["job"] == 'a "b" \\ c'


def test_log_text_cannot_drive_the_terminal():
    done = run("check", "-", stdin=CLASH.replace("job=b", "job=b\x07\x08"), status=1)
    assert "\x07" not in done.stdout and "b\\x07\\x08" in done.stdout


def test_bare_ids_on_two_nodes_are_two_gpus():
    scene = (
        "0 gpu gpu=0 node=x\n0 gpu gpu=0 node=y\n1 assign job=a gpu=x/0\n2 assign job=b gpu={}/0"
    )
    assert summary(ask("check", "-", stdin=native(scene.format("y")))) == []
    assert ask("check", "-", stdin=native(scene.format("x")))["findings"][0]["node"] == "x"


def test_a_run_id_a_cluster_and_a_reason_for_waiting_are_kept():
    log = native(
        "0 submit job=a cluster=north\n1 note job=a reason=Priority\n2 assign job=a gpu=g uid=7f3a"
    )
    kept = run("sql", "SELECT keys FROM events", "-", stdin=log, status=0).stdout
    assert all(key in kept for key in ('"cluster":"north"', '"reason":"Priority"', '"uid":"7f3a"'))
