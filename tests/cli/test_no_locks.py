"""Case files on a file system that has no locks, as Lustre and NFS may be mounted."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import CORPUS, SANITIZED, ask, run

LOGS = CORPUS / "slurm/double-grestypes/logs"


@pytest.fixture(scope="module")
def no_locks(tmp_path_factory):
    """The environment that takes them away."""
    library = tmp_path_factory.mktemp("preload") / "no_locks.so"
    source = Path(__file__).with_name("no_locks.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    unordered = SANITIZED["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": unordered}


def test_a_case_file_is_made_extended_and_read(tmp_path, no_locks):
    case = tmp_path / "case.db"
    run("ingest", "--db", case, LOGS / "sacct.psv", env=no_locks, status=0)
    assert ask("ingest", "--db", case, LOGS, env=no_locks)["outcome"] == "extended"
    assert ask("check", case, env=no_locks)["findings"] == ask("check", case)["findings"] != []
    assert len(ask("sql", "SELECT id FROM findings", case, env=no_locks)["rows"]) == 3
    assert os.listdir(tmp_path) == ["case.db"]


def test_a_case_file_that_another_tool_left_in_wal_mode_is_read(tmp_path, no_locks):
    case = tmp_path / "what?#%41.db"
    run("ingest", "--db", case, LOGS, status=0)
    with closing(sqlite3.connect(case)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    run("check", case, env=no_locks, status=1)
    assert os.listdir(tmp_path) == [case.name]


def test_a_second_ingest_is_refused_and_touches_nothing(tmp_path, no_locks):
    others = tmp_path / "case.db.ingesting"
    others.write_text("half written")
    done = run("ingest", "--db", tmp_path / "case.db", LOGS, env=no_locks, status=2)
    assert "no locks" in done.stderr and f"remove {others}" in done.stderr
    assert os.listdir(tmp_path) == [others.name] and others.read_text() == "half written"


def test_a_failed_ingest_leaves_nothing(tmp_path, no_locks):
    run("ingest", "--db", tmp_path / "case.db", tmp_path / "absent.log", env=no_locks, status=2)
    assert os.listdir(tmp_path) == []
