"""`corpus --update` and `corpus add`."""

import gzip
import io
import json
import shutil
import tarfile

import pytest
import yaml
from corpus_cases import CLEAN, DOUBLE, EXPECTED, kinds, make_case
from harness import CORPUS, ROOT, ask, native, run

FOUND = (
    '{check: double-allocation, jobs: ["b", "a"], node: "n0", gpu: "g0", '
    'start: "2026-03-01T10:00:20.000Z", confidence: proven}'
)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# Über\nexpect:  # ours\n  - {gpu: g9}\n  # a note\nallow:\n  - {gpu: g1}  # why\n",
            f"# Über\nexpect:  # ours\n  - {FOUND}\n  # a note\nallow:\n  - {{gpu: g1}}  # why\n",
        ),
        (
            "expect:\n- gpu: g9\n  jobs:\n  - a\n- gpu: g0  # kept\ntz: UTC",
            "expect:\n- gpu: g0  # kept\ntz: UTC\n",
        ),
        ("expect:\n- gpu: g9\ntz: UTC\n", f"expect:\n- {FOUND}\ntz: UTC\n"),
        ("expect: []\ntz: UTC\n", f"expect:\n  - {FOUND}\ntz: UTC\n"),
        ("expect:\ntz: UTC\n", f"expect:\n  - {FOUND}\ntz: UTC\n"),
        ("tz: UTC", f"tz: UTC\nexpect:\n  - {FOUND}\n"),
        ("expect: [{gpu: g9},\n  {gpu: g0}]\n", "expect:\n  - {gpu: g0}\n"),
        ("expect:\n  - {gpu: g9}\nallow: [{}]\n", "expect: []\nallow: [{}]\n"),
        (json.dumps({"tz": "UTC", "expect": []}), f'tz: "UTC"\nexpect:\n  - {FOUND}\n'),
        ("defects:\n- ignore-preference\n" + EXPECTED, "defects: []\n" + EXPECTED),
        ("verdict: clean\n" + EXPECTED, "verdict: faulty\n" + EXPECTED),
    ],
)
def test_update_changes_what_differs_and_no_more(tmp_path, before, after):
    case = make_case(tmp_path, before)
    assert "1 updated" in run("corpus", "--update", case, status=0).stdout
    assert (case / "case.yaml").read_text() == after
    run("corpus", case, status=0)


def test_update_leaves_alone_a_case_that_passes_and_a_layout_that_it_cannot_edit(tmp_path):
    for name, text, status in [("a", EXPECTED.rstrip(), 0), ("b", "expect:\n-\n  gpu: g9\n", 2)]:
        case = make_case(tmp_path / name, text)
        run("corpus", "--update", case, status=status)
        assert (case / "case.yaml").read_text() == text


def test_update_does_not_accept_a_failed_replay(tmp_path):
    case = shutil.copytree(CORPUS / "manager/three-bugs", tmp_path / "case")
    result = ask("corpus", "--update", "--defect", "lease-not-written", case, status=1)
    assert kinds(result) == [["replay"]]
    assert (case / "case.yaml").read_text() == (CORPUS / "manager/three-bugs/case.yaml").read_text()


def test_add_copies_the_logs_and_expects_their_findings(tmp_path):
    source = CORPUS / "manager/three-bugs/logs/manager.log"
    packed = gzip.compress(source.read_bytes())
    (tmp_path / "in/day").mkdir(parents=True)
    (tmp_path / "in/day/manager.log.gz").write_bytes(packed)
    (tmp_path / "in/notes.txt").write_text("not a log\n")
    case = tmp_path / "corpus/new"
    done = run("corpus", "add", "-o", f"{case}/", "--tz", "UTC", tmp_path / "in", status=0)
    assert "left out 1 file" in done.stdout
    assert files_in(tmp_path / "corpus") == ["new/case.yaml", "new/logs/manager.log.gz"]
    assert (case / "logs/manager.log.gz").read_bytes() == packed
    written = yaml.safe_load((case / "case.yaml").read_text())
    assert written["tz"] == "UTC"
    assert written["defects"] == ask("diagnose", source)["defects"] != []
    assert [e["jobs"] for e in written["expect"]] == [
        f["jobs"] for f in ask("check", source)["findings"]
    ]
    run("corpus", tmp_path / "corpus", status=0)


def test_add_takes_along_the_format_file_and_the_options(tmp_path):
    (tmp_path / "site.yaml").write_text("grace: 7s\n")
    options = ["--format", ROOT / "examples/formats/homegrown.yaml", "--policy", "site.yaml"]
    log = CORPUS / "manager/three-bugs/homegrown.log"
    made = ask(
        "corpus", "add", "-o", "new", *options, "--only=double-allocation", log, cwd=tmp_path
    )
    assert made["findings"] > 0
    moved = (tmp_path / "new").rename(tmp_path / "moved")
    assert files_in(moved) == ["case.yaml", "format.yaml", "logs/homegrown.log", "policy.yaml"]
    run("corpus", moved, status=0)


def test_add_writes_down_a_year_that_was_guessed(tmp_path):
    (tmp_path / "kern.log").write_text(
        "Mar  1 10:00:15 n0 kernel: NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.\n"
    )
    (year,) = [source["year"] for source in ask("check", tmp_path / "kern.log")["sources"]]
    done = run("corpus", "add", "-o", tmp_path / "new", tmp_path / "kern.log", status=0)
    assert "`replay: false`" in done.stdout
    written = yaml.safe_load((tmp_path / "new/case.yaml").read_text())
    assert "starved-job" in written.pop("checks")
    assert written == {"year": year, "verdict": "unknown", "replay": False, "expect": []}
    run("corpus", tmp_path / "new", status=0)


def test_add_reads_a_pipe_and_a_case_file(tmp_path):
    run("corpus", "add", "-o", tmp_path / "c/piped", "-", stdin=native(CLEAN), status=0)
    assert files_in(tmp_path / "c/piped") == ["case.yaml", "logs/stdin.log"]
    poll = CORPUS / "torque/qstat-poll/logs"
    run("ingest", "--db", tmp_path / "case.db", "--tz", "Europe/Brussels", poll, status=0)
    assert ask("corpus", "add", "-o", tmp_path / "c/stored", tmp_path / "case.db")["findings"] > 0
    assert ask("corpus", tmp_path / "c", status=0)["totals"]["pass"] == 2


def test_add_keeps_the_members_of_an_archive_inside_the_case(tmp_path):
    with tarfile.open(tmp_path / "in.tar", "w") as archive:
        for name, scene in [("a.log", DOUBLE), ("../../../b.log", "50 gpu gpu=g2")]:
            member = tarfile.TarInfo(name)
            member.size = len(native(scene))
            archive.addfile(member, io.BytesIO(native(scene).encode()))
    run("corpus", "add", "-o", tmp_path / "x/y/new", tmp_path / "in.tar", status=0)
    inside = [f"x/y/new/{name}" for name in ("case.yaml", "logs/a.log", "logs/b.log")]
    assert files_in(tmp_path) == ["in.tar", *inside]


def test_add_makes_no_case_that_reads_otherwise_than_its_source(tmp_path):
    source = shutil.copytree(CORPUS / "torque/qstat-poll/logs", tmp_path / "site")
    done = run(
        "corpus", "add", "-o", tmp_path / "c/new", "--tz=*/site/*=Asia/Tokyo", source, status=2
    )
    assert "other results once they are copied" in done.stderr
    assert not list((tmp_path / "c").iterdir())


def test_add_refuses_a_folder_in_use_and_options_of_a_run(tmp_path):
    case = make_case(tmp_path / "old", EXPECTED)
    assert "is not empty" in run("corpus", "add", "-o", case, case / "logs", status=2).stderr
    assert "needs --output" in run("corpus", "add", case / "logs", status=2).stderr
    run("corpus", "add", "-o", tmp_path / "new", "--update", case / "logs", status=2)
    assert files_in(tmp_path) == ["old/case.yaml", "old/logs/manager.log"]
