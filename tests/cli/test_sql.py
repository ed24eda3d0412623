"""The views of a case file, and the sql command."""

import json
import os
import re

import pytest
from cases import CLASH, ingest, rows
from harness import ROOT, ask, at, run


@pytest.fixture(params=["case.db", "m.log"])
def source(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.log").write_text(CLASH)
    if request.param == "case.db":
        ingest("case.db", "m.log")
    return tmp_path / request.param


def test_jobs_and_gpus(source):
    assert rows("SELECT job, user, priority, started, ended, state, status FROM jobs", source) == [
        ("a", "ann", 1, at(10), None, "waiting", None),
        ("b", "bob", 5, at(60), at(180), "ended", "completed"),
        ("c", "ann", 3, at(120), at(240), "ended", "failed"),
    ]
    assert rows("SELECT * FROM gpus", source) == [
        ("n0", "g0", "A100", 40960, None, 1),
        ("n1", "g1", "V100", 16384, None, 0),
    ]


def test_holds_and_leases(source):
    assert rows("SELECT job, gpu, start, end, seconds, preempted_by, line FROM holds", source) == [
        ("a", "g0", at(10), at(60), 50, "b", 4),
        ("b", "g0", at(60), at(180), 120, None, 9),
        ("c", "g0", at(120), at(240), 120, None, 12),
    ]
    assert rows("SELECT job, start, end, expires FROM leases", source) == [
        ("a", at(10), at(60), at(910)),
        ("c", at(120), at(240), at(1020)),
    ]


def test_events(source):
    events = rows("SELECT id, time, event, job, gpu, keys, line FROM events", source)
    assert [(e[0], e[2], e[6]) for e in events] == [
        (n, line.split()[1], n) for n, line in enumerate(CLASH.splitlines(), 1)
    ]
    assert events[4][1:5] == (at(10), "lease", "a", "g0")
    assert [json.loads(events[n][5]) for n in (4, 5, 9)] == [
        {"expires": at(910)},
        {"user": "bob", "priority": 5, "types": "A100"},
        {"healthy": False},
    ]


def test_findings_are_those_of_check(source):
    report = ask("check", source.name)
    shared = ["id", "key", "check", "confidence", "node", "gpu", "start", "end", "cause", "message"]
    findings = ask("sql", "SELECT * FROM findings", source)["rows"]
    assert len(findings) == 2
    for kept, found in zip(findings, report["findings"], strict=True):
        assert [kept[key] for key in shared] == [found[key] for key in shared]
        assert (kept["job"], kept["jobs"]) == (found["jobs"][0], ",".join(found["jobs"]))
        its = f"WHERE finding = {found['id']}"
        lines = ask("sql", f"SELECT path, line, text FROM evidence {its}", source.name)["rows"]
        assert lines == found["evidence"]
        parties = rows(f"SELECT job, run FROM finding_jobs {its} ORDER BY place", source)
        assert parties == list(zip(found["jobs"], found["runs"], strict=True))
    coverage = [
        {key: row[key] for key in ("check", "status", "reason")} for row in report["coverage"]
    ]
    assert ask("sql", "SELECT * FROM coverage", source)["rows"] == coverage


def test_the_manual_lists_every_column(source):
    manual = (ROOT / "docs/case-file.md").read_text()
    query = """SELECT view.name, field.name FROM sqlite_master AS view,
        pragma_table_info(view.name) AS field WHERE view.type = 'view'"""
    for view, column in rows(query, source):
        assert re.search(rf"^\| `{view}` \|.*`{column}`", manual, re.MULTILINE), (view, column)


def test_columns_of_one_name_all_reach_the_json(source):
    query = "SELECT a.job, b.job FROM holds a, holds b WHERE b.job = a.preempted_by"
    assert ask("sql", query, source)["rows"] == [{"job": "a", "job:1": "b"}]


def test_text_and_csv(source):
    query = "SELECT 'a,\"b' AS word, NULL AS nil, 1.5 AS half"
    assert run("sql", query, "--csv", source).stdout == 'word,nil,half\n"a,""b",,1.5\n'
    assert run("sql", query, source).stdout.split() == ["word", "nil", "half", 'a,"b', "-", "1.5"]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM lt_hold",
        "UPDATE jobs SET user = 'x'",
        "WITH x AS (SELECT 1) INSERT INTO lt_warning SELECT * FROM x",
        "DROP VIEW jobs",
        "CREATE TEMP TABLE t (x)",
        "PRAGMA user_version = 9",
        "PRAGMA journal_mode = WAL",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "SELECT 1; DELETE FROM lt_hold",
    ],
)
def test_sql_cannot_write(source, query):
    before = source.read_bytes(), sorted(os.listdir())
    done = run("sql", query, source, status=2)
    assert "only reads" in done.stderr or "one query at a time" in done.stderr
    assert (source.read_bytes(), sorted(os.listdir())) == before


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("SELECT * FROM job", "the views are"),
        ("SELECT owner FROM leases", "leases has job, node"),
        ("SELECT check FROM findings", 'as "check"'),
        ("SELECT abs(-9223372036854775807 - 1)", "overflow"),
        ("", "empty"),
        ("m.log", "the query first"),
    ],
)
def test_a_wrong_query_gets_a_hint(source, query, hint):
    assert hint in run("sql", query, source, status=2).stderr
