"""`corpus`: running cases, and the forms of its result."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from corpus_cases import CLEAN, DOUBLE, EXPECTED, kinds, make_case
from harness import CORPUS, ROOT, SHARED, ask, needs_shared, run

BUGGY = ROOT / "examples/allocator/allocator.py"


def test_the_projects_corpus_passes():
    result = ask("corpus", CORPUS, status=0)
    assert result["totals"]["pass"] == len(list(CORPUS.rglob("case.yaml"))) > 0


@needs_shared
def test_the_shared_incidents_pass():
    run("corpus", SHARED / "incidents", status=0)


def test_an_altered_expectation_shows_the_line_and_the_nearest_finding(tmp_path):
    make_case(tmp_path / "good", EXPECTED)
    make_case(tmp_path / "sub/bad", "tz: UTC\n" + EXPECTED.replace("g0", "g1"))
    done = run("corpus", tmp_path, status=1)
    assert done.stdout.splitlines()[:4] == [
        "pass    good",
        "fail    sub/bad",
        "        missing (case.yaml:3): {check: double-allocation, jobs: [b, a], gpu: g1}",
        "          the nearest finding, #1, has gpu: g0",
    ]
    assert 'unexpected: {check: double-allocation, jobs: ["b", "a"]' in done.stdout
    assert "logs/manager.log:6  2026-03-01T10:00:20.000Z assign job=b gpu=g0" in done.stdout
    assert "fail: 1 of 2 cases passed, 1 failed" in done.stdout


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("check: double-allocation", "check: wrong-victim"),
        ("jobs: [a]", "jobs: [a, c]"),
        ("jobs: [a, b]", "jobs: [c]"),
        ("runs: [1, 1]", "runs: [1]"),
        ("node: n0", "node: null"),
        ("gpu: g0", "gpu: g"),
        ("start: 2026-03-01T11:00:20+01:00", "start: 2026-03-01T10:00:20.001Z"),
        ("end: 2026-03-01T10:00:30Z", "end: null"),
        ("cause: null", "cause: 'null'"),
        ("confidence: proven", "confidence: suspected"),
        ("id: 1", "id: 2"),
    ],
)
def test_each_key_of_an_entry_is_compared(tmp_path, right, wrong):
    make_case(tmp_path / "a", f"expect:\n  - {right}\n")
    make_case(tmp_path / "b", f"expect:\n  - {wrong}\n")
    assert kinds(ask("corpus", tmp_path, status=1)) == [[], ["missing", "unexpected"]]


def test_an_entry_may_be_copied_from_the_json_of_check(tmp_path):
    case = make_case(tmp_path, "")
    (finding,) = ask("check", case / "logs")["findings"]
    entry = {key: finding[key] for key in ("key", "message", "cause", "jobs", "runs")}
    (case / "case.yaml").write_text(json.dumps({"expect": [entry]}))
    run("corpus", case, status=0)


def test_allow_accepts_a_finding_and_does_not_ask_for_it(tmp_path):
    allow = "expect: []\nallow: [{check: double-allocation}]"
    make_case(tmp_path / "a", allow)
    make_case(tmp_path / "b", allow, CLEAN)
    make_case(tmp_path / "c", "allow: [{confidence: suspected}]")
    assert kinds(ask("corpus", tmp_path, status=1)) == [[], [], ["unexpected"]]


def test_defects_are_compared_only_where_they_are_given(tmp_path):
    for name, defects in [("a", ""), ("b", "defects: []"), ("c", "defects: [ignore-preference]")]:
        case = shutil.copytree(CORPUS / "manager/lease-not-written", tmp_path / name)
        (case / "case.yaml").write_text(f"allow: [{{}}]\n{defects}")
    result = ask("corpus", tmp_path, status=1)
    assert kinds(result) == [[], ["defects"], ["defects"]]
    assert result["cases"][2]["differences"][0] == {
        "kind": "defects",
        "line": 2,
        "message": "expected [ignore-preference], but diagnose says [lease-not-written]",
    }


def test_logs_that_show_nothing_are_no_pass_unless_the_case_says_so(tmp_path):
    idle = "0 gpu gpu=g0"
    result = ask("corpus", make_case(tmp_path / "a", "expect: []", idle), status=3)
    assert (result["verdict"], kinds(result)) == ("unknown", [["verdict", "replay"]])
    told = "verdict: unknown\nreplay: false"
    run("corpus", make_case(tmp_path / "b", told, idle), status=0)
    assert kinds(ask("corpus", make_case(tmp_path / "c", told, CLEAN), status=1)) == [["verdict"]]


def test_the_buggy_allocator_fails_the_replay():
    case = CORPUS / "manager/three-bugs"
    done = run("corpus", "--allocator", BUGGY, case, status=1)
    assert "replay: the replayed history has findings" in done.stdout
    assert "double-allocation" in done.stdout
    assert f"next: leasetrace replay --allocator {BUGGY} --tz UTC {case}/logs" in done.stdout
    assert "--update" not in done.stdout
    assert kinds(ask("corpus", "--defect", "ignore-preference", case, status=1)) == [["replay"]]


def test_jobs_that_an_allocator_leaves_waiting_are_named(tmp_path):
    lazy = """while read -r line; do case $line in *decide*) echo '{"event":"done"}';; esac; done"""
    done = run("corpus", "--allocator", lazy, make_case(tmp_path, EXPECTED), status=1)
    assert "2 unfinished jobs: a, b" in done.stdout


def test_a_case_whose_process_dies_is_an_error_and_the_rest_go_on(tmp_path):
    make_case(tmp_path / "a", EXPECTED)
    make_case(tmp_path / "b", EXPECTED + "replay: false")
    done = run("corpus", "--allocator", "kill -9 $PPID", tmp_path, status=2)
    assert "error: its process was ended by a signal" in done.stdout
    assert "pass    b" in done.stdout


def test_cases_run_at_the_same_time(tmp_path):
    for name in "ab":
        make_case(tmp_path / "corpus" / name, "expect: []", CLEAN)
    (tmp_path / "met").mkdir()
    meet = f"touch met/$$; until [ $(ls met | wc -l) = 2 ]; do sleep 0.05; done; exec {BUGGY}"
    run("corpus", "-j2", "--timeout=60s", "--allocator", meet, "corpus", cwd=tmp_path, status=0)


def test_the_result_does_not_depend_on_the_number_of_workers():
    one, many = (run("corpus", f"-j{n}", CORPUS / "manager", status=0).stdout for n in (1, 7))
    assert one == many


def test_shards_split_the_cases_and_lose_none(tmp_path):
    for name in "abcde":
        make_case(tmp_path / name, EXPECTED)
    shards = [ask("corpus", tmp_path, "--shard", f"{i}/3", status=0)["cases"] for i in (1, 2, 3)]
    assert ["".join(case["name"] for case in cases) for cases in shards] == ["ad", "be", "c"]
    assert "0 of 0 cases passed (shard 9 of 9)" in run("corpus", tmp_path, "--shard=9/9").stdout


def test_a_format_file_and_a_policy_are_found_beside_case_yaml(tmp_path):
    case = shutil.copytree(CORPUS / "manager/three-bugs", tmp_path / "case")
    (case / "homegrown.log").rename(case / "logs/manager.log")
    run("corpus", case, status=2)
    shutil.copy(ROOT / "examples/formats/homegrown.yaml", case / "ours.yaml")
    with (case / "case.yaml").open("a") as file:
        file.write("format: ours.yaml\n")
    run("corpus", case, status=0)
    assert "gone.yaml" in run("corpus", case, "--policy", "gone.yaml", status=2).stderr
    other = make_case(tmp_path / "other", "policy: gone.yaml")
    assert f"{other}/gone.yaml" in run("corpus", other, status=2).stdout


def test_the_settings_of_a_case_win_over_the_command_line():
    run("corpus", "--tz", "Asia/Tokyo", CORPUS / "torque/qstat-poll", status=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tz: UTC\nexpects: []", "case.yaml:2: unknown key 'expects'"),
        ("", "case.yaml:1: expected keys"),
        ("expect: [", "not valid YAML"),
        ("expect: {check: wrong-victim}", "case.yaml:1: expect takes a list"),
        ("allow:\n- {job: a}", "case.yaml:2: unknown key 'job'"),
        ("allow:\n- {check: double}", "case.yaml:2: "),
        ("allow: [{check: all}]", "check takes one name"),
        ("allow: [{confidence: sure}]", "proven or suspected"),
        ("allow: [{start: noon}]", "'noon' is not a time"),
        ("allow: [{jobs: [[a]]}]", "jobs takes plain values"),
        ("allow: [{gpu: [a]}]", "gpu takes one value"),
        ("expect: &a [*a]", "expected keys"),
        ("defects: [typo]", "case.yaml:1: there is no defect 'typo'"),
        ("verdict: fine", "verdict is clean"),
        ("replay: maybe", "replay is true or false"),
        ("year: [2025, 2026]", "year takes one value"),
        ("tz: Nowhere/Land", "Nowhere/Land"),
    ],
)
def test_a_broken_case_is_an_error_that_names_the_cause(tmp_path, text, cause):
    make_case(tmp_path / "broken", text)
    make_case(tmp_path / "good", EXPECTED)
    done = run("corpus", tmp_path, status=2)
    assert cause in done.stdout
    assert cause in done.stderr
    assert "pass    good" in done.stdout


@pytest.mark.parametrize(
    "option", ["--shard=0/2", "--shard=3/2", "--shard=1", "--parallel=0", "--only=wrong-victim"]
)
def test_a_bad_option_is_refused_before_any_case_runs(tmp_path, option):
    done = run("corpus", option, make_case(tmp_path, EXPECTED), status=2)
    assert option.split("=")[0] in done.stderr
    assert not done.stdout


def test_finding_the_cases(tmp_path):
    assert "has no case" in run("corpus", tmp_path, status=2).stderr
    assert "No such file" in run("corpus", tmp_path / "gone", status=2).stderr
    make_case(tmp_path / "a", EXPECTED)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (make_case(tmp_path / "b", "") / "case.yaml").rename(tmp_path / "b/case.yml")
    done = run("corpus", f"{tmp_path}/", status=0)
    assert "1 of 1 case passed" in done.stdout
    assert f"{tmp_path}/b has logs/ but no case.yaml" in done.stderr


def test_a_long_difference_is_cut_unless_all_is_asked_for(tmp_path):
    case = shutil.copytree(CORPUS / "manager/three-bugs", tmp_path / "case")
    (case / "case.yaml").write_text("expect: []")
    count = len(ask("check", case / "logs")["findings"])
    assert f"and {count - 5} more unexpected" in run("corpus", case, status=1).stdout
    assert run("corpus", case, "--all", status=1).stdout.count("unexpected: ") == count


def test_junit_counts_each_kind_and_keeps_log_text_as_text(tmp_path):
    make_case(tmp_path / "a", EXPECTED, DOUBLE)
    with (tmp_path / "a/logs/manager.log").open("a") as log:
        log.write("not an event\n")
    make_case(tmp_path / 'b<&">', "expect: []", DOUBLE.replace("job=b", "job=]]></failure>\x01"))
    make_case(tmp_path / "c", "nonsense: 1")
    make_case(tmp_path / "d", "expect: []", "0 gpu gpu=g0")
    done = run("corpus", tmp_path, "--junit", tmp_path / "out.xml", status=2)
    assert "a: warning: " in done.stderr
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    assert [
        (case.get("name"), [(part.tag, part.get("type")) for part in case]) for case in suite
    ] == [
        ("a", [("system-err", None)]),
        ('b<&">', [("failure", "fail")]),
        ("c", [("error", "error")]),
        ("d", [("failure", "unknown")]),
    ]
    assert "]]></failure>" in suite[1][0].text
    assert run("corpus", tmp_path, "--junit", "-").stdout == (tmp_path / "out.xml").read_text()


def test_junit_that_cannot_be_written_is_an_error(tmp_path):
    run("corpus", make_case(tmp_path, EXPECTED), "--junit", tmp_path / "no/out.xml", status=2)


def test_github_gets_one_annotation_for_a_failed_case(tmp_path):
    make_case(tmp_path / "good", EXPECTED)
    make_case(tmp_path / "a,b:c", EXPECTED.replace("g0", "100%"))
    options = {"status": 1, "env": {"GITHUB_WORKSPACE": str(tmp_path)}}
    lines = run("corpus", "--github", tmp_path, **options).stdout.splitlines()
    (note,) = [line for line in lines if line.startswith("::")]
    assert note.startswith("::error file=a%2Cb%3Ac/case.yaml,line=2,title=fail a%2Cb%3Ac::missing")
    assert "gpu: 100%25}%0A" in note
    done = run("corpus", "--github", "--json", tmp_path, **options)
    assert json.loads(done.stdout)["verdict"] == "fail"
    assert done.stderr == note + "\n"
