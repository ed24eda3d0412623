"""`shrink`: small cases that keep the fault, by each of its three methods."""

import shlex
import sys

import pytest
import yaml
from harness import CORPUS, ROOT, ask, native, run, summary
from simulated import THREE_BUGS, demand, play

INCIDENT = CORPUS / "manager/three-bugs/logs"
EVERY_CHECK = CORPUS / "manager/every-check/logs"
EXAMPLE = shlex.join([sys.executable, str(ROOT / "examples/allocator/allocator.py")])
FAULTS = ["double-allocation", "preference-violation", "wrong-victim"]
IDLE = """while read -r line; do case $line in *decide*) echo '{"event":"done"}';; esac; done"""


def findings_of(logs, check):
    return [finding for finding in ask("check", logs)["findings"] if finding["check"] == check]


def shrink(logs, finding, folder, *options):
    """Shrinks, and makes sure that case.yaml says what the written log gives."""
    result = ask("shrink", "--finding", finding["key"], "-o", folder, *options, logs, status=0)
    case, report = yaml.safe_load((folder / "case.yaml").read_text()), ask("check", folder / "logs")
    assert [
        (e["check"], e["jobs"], e.get("gpu"), e["confidence"]) for e in case["expect"]
    ] == summary(report)
    assert finding["check"] in [entry["check"] for entry in case["expect"]]
    assert case.get("defects", []) == ask("diagnose", folder / "logs")["defects"]
    assert result["after"]["jobs"] == report["totals"]["jobs"]
    run("corpus", folder, status=0)
    return result


@pytest.fixture(scope="module", params=[16, 512], ids=lambda gpus: f"{gpus}-gpus")
def large_log(request, tmp_path_factory):
    return play(
        tmp_path_factory.mktemp("large") / "m.log",
        demand(1, 5000, request.param, wide=False),
        THREE_BUGS,
    )


@pytest.mark.parametrize("check", FAULTS)
def test_five_thousand_jobs_shrink_to_a_handful(large_log, check, tmp_path):
    findings = findings_of(large_log, check)
    result = shrink(large_log, findings[len(findings) // 2], tmp_path)
    assert (result["method"], result["before"]["jobs"]) == ("defects", 5000)
    assert result["after"]["jobs"] <= 6
    assert result["attempts"] < 300


@pytest.mark.parametrize("check", FAULTS)
def test_no_job_can_be_removed(check, tmp_path):
    result = shrink(INCIDENT, findings_of(INCIDENT, check)[0], tmp_path)
    lines = (tmp_path / "logs/shrunk.log").read_text().splitlines(True)

    def replayed_without(job):
        log = "".join(line for line in lines if f"job={job}" not in line.split())
        return ask("replay", "--defect", ",".join(result["defects"]), "-", stdin=log)["replayed"][
            "findings"
        ]

    jobs = {hold["job"] for hold in ask("timeline", tmp_path / "logs")["holds"]}
    assert check in replayed_without("none") and len(jobs) == result["after"]["jobs"]
    assert [job for job in jobs if check in replayed_without(job)] == []
    assert ask("replay", tmp_path / "logs")["verdict"] == "pass"


def test_the_users_allocator_fails_the_case_that_it_gave(tmp_path):
    result = shrink(
        INCIDENT, findings_of(INCIDENT, "double-allocation")[0], tmp_path, "--allocator", EXAMPLE
    )
    assert (result["method"], result["after"]["jobs"], result["after"]["gpus"]) == (
        "allocator",
        2,
        1,
    )
    assert (
        "double-allocation"
        in ask("replay", "--allocator", EXAMPLE, tmp_path / "logs", status=1)["remaining"]
    )


@pytest.mark.parametrize(
    ("options", "method", "note"),
    [
        (["--allocator", IDLE], "defects", "your allocator does not reproduce"),
        (["--defect", "ignore-preference"], "cut", "the defects that you named do not reproduce"),
    ],
)
def test_it_says_when_the_fault_had_to_be_had_another_way(tmp_path, options, method, note):
    result = shrink(INCIDENT, findings_of(INCIDENT, "double-allocation")[0], tmp_path, *options)
    assert result["method"] == method and note in result["note"]


def test_a_cut_keeps_that_very_finding_and_invents_none(tmp_path):
    whole = ask("check", EVERY_CHECK)
    assert len(whole["findings"]) > 3
    for finding in whole["findings"]:
        folder = tmp_path / finding["key"]
        result = shrink(EVERY_CHECK, finding, folder)
        assert result["method"] == "cut" and result["after"]["jobs"] <= 3
        messages = {other["message"] for other in ask("check", folder / "logs")["findings"]}
        assert finding["message"] in messages <= {other["message"] for other in whole["findings"]}


def test_a_cut_drops_readings_and_is_a_case_even_if_it_cannot_be_replayed(tmp_path):
    log = tmp_path / "m.log"
    samples = "".join(f"{time} sample job=a metric=mem_kb value=1\n" for time in range(2, 50))
    log.write_text(
        native(
            f"0 gpu gpu=g0 type=T4\n1 submit job=a types=H100\n1 assign job=a gpu=g0\n{samples}60 end job=a"
        )
    )
    shrink(log, findings_of(log, "ineligible-placement")[0], tmp_path / "case")
    assert "sample" not in (tmp_path / "case/logs/shrunk.log").read_text()


def test_odd_names_survive_in_the_case(tmp_path):
    log = tmp_path / "m.log"
    log.write_text(native('1 assign job="a: #1" gpu=n0/0\n2 assign job=no gpu=n0/0\n60 end job=no'))
    shrink(log, findings_of(log, "double-allocation")[0], tmp_path / "deep/case")


def test_the_same_input_gives_the_same_case(tmp_path):
    for name in "ab":
        assert (
            "wrote the case"
            in run("shrink", "--finding", 8, "-o", tmp_path / name, INCIDENT, status=0).stdout
        )
    assert (tmp_path / "a/logs/shrunk.log").read_bytes() == (
        tmp_path / "b/logs/shrunk.log"
    ).read_bytes()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ([], "--finding"),
        (["--finding", "999"], "there is no finding '999'"),
        (["--finding", "1", "--defect", "gremlins"], "there is no defect 'gremlins'"),
        (["--finding", "1", "--allocator", "echo oops >&2; exit 3"], "oops"),
    ],
)
def test_a_failure_writes_nothing(tmp_path, options, complaint):
    assert complaint in run("shrink", *options, "-o", tmp_path / "case", INCIDENT, status=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "case.yaml").write_text("mine")
    assert "not empty" in run("shrink", "--finding", 1, "-o", tmp_path, INCIDENT, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
