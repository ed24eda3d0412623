"""Small inputs whose right reading is known. Each expect.json gives that reading, and why."""

import json

import pytest
from harness import ROOT, ask, fits, proven, run

CASES = sorted(path.parent for path in (ROOT / "tests/data/readings").glob("*/*/expect.json"))
KEYS = {"why", "args", "recognised", "jobs", "gpus", "verdict", "proven", "found", "holds", "says"}


def lacking(entries, rows):
    return [entry for entry in entries if not any(fits(entry, row) for row in rows)]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_input_is_read_as_its_scheduler_meant_it(case):
    right = json.loads((case / "expect.json").read_text())
    assert right.keys() <= KEYS
    inputs = [*right.get("args", []), "logs"]
    printed = run("check", *inputs, cwd=case)
    assert right.get("says", "") in printed.stdout + printed.stderr
    if printed.returncode == 2:
        assert "error" in right.get("verdict", []), printed.stderr
        return
    report = ask("check", *inputs, cwd=case)
    assert report["verdict"] in right.get("verdict", ["clean", "faulty", "unknown"])
    for total in right.keys() & report["totals"].keys():
        assert report["totals"][total] == right[total]
    for source in report["sources"] if right.get("recognised") else []:
        assert source["format"] and not source["malformed"] and not source["problem"]
    assert not lacking(right.get("found", []), report["findings"])
    if "proven" in right:
        assert not lacking(right["proven"], proven(report))
        assert all(any(fits(entry, f) for entry in right["proven"]) for f in proven(report))
    if "holds" in right:
        assert not lacking(right["holds"], ask("timeline", *inputs, cwd=case)["holds"])
