"""`check --baseline`."""

import pytest
from corpus_cases import CLEAN, DOUBLE
from harness import ask, native, run


def test_check_against_a_baseline(tmp_path):
    log, baseline = tmp_path / "manager.log", tmp_path / "baseline.json"
    log.write_text(native(DOUBLE))
    baseline.write_text(run("check", "--json", log, status=1).stdout)
    done = run("check", "--baseline", baseline, log, status=0)
    assert "pass: no new finding" in done.stdout
    assert "#1" not in done.stdout

    again = "100 assign job=c gpu=g0\n110 assign job=d gpu=g0\n120 end job=c\n130 end job=d"
    log.write_text(native(DOUBLE + again))
    done = run("check", "--baseline", baseline, log, status=1)
    assert "#2 double-allocation" in done.stdout
    assert "#1" not in done.stdout
    result = ask("check", "--baseline", baseline, log, status=1)
    assert [finding["new"] for finding in result["findings"]] == [False, True]
    assert [result["baseline"][key] for key in ("verdict", "new", "known", "gone")] == [
        "fail",
        1,
        1,
        0,
    ]

    log.write_text(native(CLEAN))
    assert ask("check", "--baseline", baseline, log, status=0)["baseline"]["gone"] == 1


def test_a_baseline_hides_neither_a_new_proof_nor_a_lack_of_evidence(tmp_path):
    log, baseline = tmp_path / "manager.log", tmp_path / "baseline.json"
    log.write_text(native(DOUBLE))
    report = run("check", "--json", log).stdout
    baseline.write_text(report.replace('"proven"', '"suspected"'))
    run("check", "--baseline", baseline, log, status=1)
    baseline.write_text(report)
    done = run("check", "--baseline", baseline, "--require", "ledger-mismatch", log, status=3)
    assert "no new finding, but ledger-mismatch could not be checked" in done.stdout


@pytest.mark.parametrize("text", [None, "", "[]", '{"findings": [{"key": "xyz"}]}'])
def test_a_bad_baseline_is_an_error(tmp_path, text):
    if text is not None:
        (tmp_path / "known.json").write_text(text)
    done = run("check", "--baseline", tmp_path / "known.json", "-", stdin=native(CLEAN), status=2)
    assert "known.json" in done.stderr
    assert "make a baseline with" in done.stderr
