"""`diagnose`, `explain` and `shrink` on every incident of the corpus, whatever its format."""

import pytest
import yaml
from harness import CORPUS, SHARED, ask, run

# The shared incidents are there only on some machines; one that the corpus has too is taken once.
CASES = {
    f"{path.parent.parent.name}/{path.parent.name}": path.parent
    for root in (SHARED / "incidents", CORPUS)
    for path in sorted(root.glob("*/*/case.yaml"))
}


@pytest.fixture(scope="module", params=sorted(CASES))
def incident(request):
    """Its case.yaml, the arguments that read it, and its findings."""
    folder = CASES[request.param]
    case = yaml.safe_load((folder / "case.yaml").read_text())
    inputs = [folder / "logs", *(f"--{key}={case[key]}" for key in ("tz", "year") if key in case)]
    return case, inputs, ask("check", *inputs)["findings"]


def first_of_each_check(findings):
    return {finding["check"]: finding for finding in reversed(findings)}.values()


def test_diagnose_names_the_defects_of_the_case_and_no_other(incident):
    case, inputs, findings = incident
    result = ask("diagnose", *inputs, status=0)
    assert result["defects"] == case.get("defects", [])
    explained = {number for detail in result["details"] for number in detail["removes"]}
    assert sorted([*explained, *result["unexplained"]]) == [finding["id"] for finding in findings]


def test_explain_has_a_decision_for_each_run_and_the_findings_of_the_job(incident):
    _, inputs, findings = incident
    holds = ask("timeline", *inputs)["holds"]
    accused = {job for finding in first_of_each_check(findings) for job in finding["jobs"]}
    for job in {holds[-1]["job"], *accused}:
        story = ask("explain", "--job", job, *inputs, status=0)
        runs = {decision["run"] for decision in story["decisions"] if decision["job"] == job}
        assert runs >= {hold["run"] for hold in holds if hold["job"] == job}
        assert story["findings"] == [finding for finding in findings if job in finding["jobs"]]
        title = job if job.startswith("job") else f"job {job}"
    assert run("explain", "--job", job, *inputs, status=0).stdout.startswith(f"{title}\n")


def test_each_kind_of_finding_shrinks_to_a_case_that_passes(incident, tmp_path):
    _, inputs, findings = incident
    if not findings:
        assert (
            "there is no finding"
            in run("shrink", "--finding", 1, "-o", tmp_path, *inputs, status=2).stderr
        )
    for finding in first_of_each_check(findings):
        folder = tmp_path / finding["check"]
        assert (
            ask("shrink", "--finding", finding["key"], "-o", folder, *inputs, status=0)["after"][
                "jobs"
            ]
            <= 6
        )
        assert f"check: {finding['check']}" in (folder / "case.yaml").read_text()
        run("corpus", folder, status=0)
