"""Making and extending a case file."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest
from cases import CLASH, alter, ingest, rows
from harness import CORPUS, ROOT, ask, native, run, summary

LINES = CLASH.splitlines(True)
FINDINGS = [
    ("missing-lease", ["b"], "g0", "proven"),
    ("double-allocation", ["c", "b"], "g0", "proven"),
]


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.log").write_text(CLASH)
    return tmp_path / "m.log"


def outcome(report):
    return report["outcome"], report["new_lines"], report["events"]


def test_the_case_file_outlives_its_logs(log):
    expected = ask("check", "m.log")
    assert outcome(ingest("case.db", "m.log")) == ("created", 16, 16)
    assert log.read_text() == CLASH
    log.unlink()
    assert ask("check", "case.db", status=1) == expected
    assert summary(expected) == FINDINGS
    assert [path.name for path in log.parent.iterdir()] == ["case.db"]


def test_the_same_input_twice_changes_nothing(tmp_path):
    ingest("case.db", "m.log")
    case = tmp_path / "case.db"
    before = case.read_bytes(), case.stat().st_mtime_ns
    (tmp_path / "copy.gz").write_bytes(gzip.compress(CLASH.encode()))
    for again in "m.log", "./m.log", "copy.gz", "-", "case.db":
        assert outcome(ingest("case.db", again, stdin=CLASH)) == ("unchanged", 0, 16)
    assert (case.read_bytes(), case.stat().st_mtime_ns) == before


def test_a_grown_log_adds_only_what_is_new(log):
    log.write_text("".join(LINES[:10]))
    ingest("case.db", "m.log")
    keys = rows("SELECT key FROM findings", "case.db")
    log.write_text(CLASH)
    assert outcome(ingest("case.db", "m.log")) == ("extended", 6, 16)
    assert ask("check", "case.db") == ask("check", "m.log")
    assert rows("SELECT key FROM findings LIMIT 1", "case.db") == keys


def test_a_line_that_was_half_written_is_completed(log):
    log.write_text(CLASH[: CLASH.index("assign job=c") + len("assign job=c gpu=g")])
    ingest("case.db", "m.log")
    log.write_text(CLASH)
    ingest("case.db", "m.log")
    assert ask("check", "case.db") == ask("check", "m.log")


def test_an_older_copy_takes_nothing_away(log):
    ingest("case.db", "m.log")
    log.write_text("".join(LINES[:10]))
    assert outcome(ingest("case.db", "m.log")) == ("unchanged", 0, 16)


@pytest.mark.parametrize("rotation_is_kept", [True, False])
def test_a_rotated_log_continues_the_case(log, rotation_is_kept):
    log.write_text("".join(LINES[:10]))
    ingest("case.db", ".")
    if rotation_is_kept:
        log.rename("m.log.1")
    log.write_text("".join(LINES[10:]))
    assert outcome(ingest("case.db", ".")) == ("extended", 6, 16)
    assert summary(ask("check", "case.db")) == FINDINGS
    assert outcome(ingest("case.db", ".")) == ("unchanged", 0, 16)


def test_case_files_and_logs_can_be_given_together(tmp_path):
    (tmp_path / "a.log.1").write_text("".join(LINES[:10]))
    (tmp_path / "a.log").write_text("".join(LINES[10:]))
    expected = ask("check", "a.log.1", "a.log")
    ingest("early.db", "a.log.1")
    ingest("late.db", "a.log")
    assert ask("check", "late.db", "early.db") == expected
    assert ask("check", "early.db", "a.log") == expected
    ingest("both.db", "early.db", "late.db")
    assert ask("check", "both.db") == expected


def test_check_keeps_the_case_file():
    assert ask("check", "--db", "case.db", "m.log", status=1) == ask("check", "m.log")
    assert ask("check", "case.db") == ask("check", "m.log")
    text = run("check", "--db", "case.db", "m.log", status=1).stdout
    assert text.endswith(" case.db\n")


def test_the_choice_of_checks_does_not_narrow_what_is_kept():
    only = "--only", "leaked-lease"
    assert ask("check", "--db", "case.db", *only, "m.log", status=0) == ask("check", *only, "m.log")
    assert rows("SELECT count(*) FROM findings", "case.db") == [(2,)]


def test_the_policy_is_kept_and_can_be_replaced(tmp_path, log):
    log.write_text("".join(LINES[:10]))
    (tmp_path / "lax.yaml").write_text("grace: 10m\n")
    (tmp_path / "usual.yaml").write_text("grace: 5s\n")
    ingest("case.db", "--policy", "lax.yaml", "m.log")
    (tmp_path / "lax.yaml").unlink()
    assert summary(ask("check", "case.db")) == []
    assert summary(ask("check", "--policy", "usual.yaml", "case.db")) == FINDINGS[:1]
    ingest("case.db", "--policy", "usual.yaml")
    assert summary(ask("check", "case.db")) == FINDINGS[:1]


def test_a_wrong_zone_can_be_put_right_without_the_logs():
    logs = CORPUS / "torque/qstat-poll/logs"
    right = ask("timeline", "--tz", "Europe/Brussels", logs)
    ingest("case.db", "--tz", "Asia/Tokyo", logs)
    assert ask("timeline", "case.db") != right
    assert ask("timeline", "--tz", "Europe/Brussels", "case.db") == right
    ingest("case.db", "--tz", "Europe/Brussels")
    assert ask("timeline", "case.db") == right


def test_a_format_file_is_kept(tmp_path):
    shutil.copy(ROOT / "examples/formats/homegrown.yaml", "mine.yaml")
    inputs = "--format", "mine.yaml", CORPUS / "manager/three-bugs/homegrown.log"
    expected = ask("check", *inputs, status=1)
    ingest("case.db", *inputs)
    (tmp_path / "mine.yaml").unlink()
    assert ask("check", "--strict", "case.db") == expected  # --strict parses the text again


def test_damage_to_the_logs_is_remembered(tmp_path):
    logs = tmp_path / "logs"
    logs.mkdir()
    filler = native("\n".join(f"{300 + n} note text=n{n * 7919}" for n in range(2000)))
    (logs / "m.log.gz").write_bytes(gzip.compress((CLASH + "nonsense\n" + filler).encode())[:-900])
    (logs / "notes.txt").write_text("Ask about the pager.\n")
    expected = run("check", "--json", "logs")
    assert "malformed" in expected.stderr and "good up to line" in expected.stderr
    assert "skipped logs/notes.txt" in run("ingest", "--db", "case.db", "logs").stdout
    for parsed_again in [], ["--tz", "UTC"]:
        kept = run("check", "--json", *parsed_again, "case.db")
        assert (kept.stdout, kept.stderr) == (expected.stdout, expected.stderr)


def test_what_people_add_survives_an_ingest(log):
    log.write_text("".join(LINES[:10]))
    ingest("case.db", "m.log")
    alter(
        "case.db",
        """CREATE TABLE teams (user TEXT, team TEXT); INSERT INTO teams VALUES ('ann', 'vision');
        CREATE VIEW team_jobs AS SELECT team, job FROM jobs JOIN teams USING (user);""",
    )
    (log.parent / "case.db").chmod(0o600)
    log.write_text(CLASH)
    ingest("case.db", "m.log")
    assert sorted(rows("SELECT * FROM team_jobs", "case.db")) == [("vision", "a"), ("vision", "c")]
    assert (log.parent / "case.db").stat().st_mode & 0o777 == 0o600


def test_any_sqlite_client_reads_it(log):
    more = "90 node node=n1\n90 submit job=late\n99 note advisory=xid-error node=n1"
    log.write_text(CLASH + native(more))
    ingest("case.db", "m.log")
    with closing(sqlite3.connect("case.db")) as case:
        assert case.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert case.execute("PRAGMA application_id").fetchall() == [(0x4C545243,)]
        assert case.execute("PRAGMA user_version").fetchall() == [(1,)]
        for (view,) in case.execute("SELECT name FROM sqlite_master WHERE type = 'view'"):
            query = f"SELECT * FROM {view}"
            assert case.execute(query).fetchall() == rows(query, "case.db") != []


def test_another_release_derives_everything_again():
    ingest("case.db", "m.log")
    alter(
        "case.db",
        """UPDATE lt_about SET value = 'another' WHERE key = 'layout';
        DROP TABLE lt_block; DROP TABLE lt_finding; DROP TABLE lt_warning;""",
    )
    assert "another release" in run("check", "case.db", status=1).stderr
    assert ask("check", "case.db") == ask("check", "m.log")
    assert rows("SELECT count(*) FROM findings", "case.db") == [(2,)]
    ingest("case.db")
    assert run("check", "case.db", status=1).stderr == ""


def test_queries_on_a_case_file_of_another_release_have_the_same_answers():
    ingest("case.db", "m.log")
    alter(
        "case.db",
        """CREATE TABLE teams (user TEXT, team TEXT); INSERT INTO teams VALUES ('ann', 'vision');
        CREATE VIEW team_jobs AS SELECT team, job FROM jobs JOIN teams USING (user);""",
    )
    views = [
        name for (name,) in rows("SELECT name FROM sqlite_master WHERE type = 'view'", "case.db")
    ]
    before = {view: rows(f"SELECT * FROM {view}", "case.db") for view in views}
    assert before["team_jobs"] and before["sources"]
    alter("case.db", "UPDATE lt_about SET value = 'another' WHERE key = 'layout'")
    assert {view: rows(f"SELECT * FROM {view}", "case.db") for view in views} == before


def test_a_case_file_of_version_1_opens(tmp_path):
    """tests/data/case-v1.db.gz holds CLASH as m.log. It must never be made again."""
    packed = (ROOT / "tests/data/case-v1.db.gz").read_bytes()
    (tmp_path / "old.db").write_bytes(gzip.decompress(packed))
    for command in ["check"], ["timeline"], ["explain", "--job", "c"], ["state", "--at", "10:02"]:
        assert ask(*command, "old.db") == ask(*command, "m.log")
    with closing(sqlite3.connect("old.db")) as old:
        for (view,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'view'"):
            columns = [row[1] for row in old.execute(f"PRAGMA table_info({view})")]
            assert (
                ask("sql", f"SELECT * FROM {view}", "m.log")["columns"][: len(columns)] == columns
            )
        keys = old.execute("SELECT key FROM findings").fetchall()
    assert rows("SELECT key FROM findings", "m.log") == keys
    assert ingest("old.db", "m.log")["new_lines"] == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["m.log"], "needs --db"),
        (["--db", "case.db"], "no input"),
        (["--db", "case.db", "missing.log"], "missing.log"),
        (["--db", ".", "m.log"], "name of a file"),
        (["--db", "-", "m.log"], "name of a file"),
        (["--db", "no/case.db", "m.log"], "cannot write"),
    ],
)
def test_a_refused_ingest_leaves_nothing(tmp_path, words, complaint):
    assert complaint in run("ingest", *words, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["m.log"]
