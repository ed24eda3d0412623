"""The corpus, damaged at random as logs are on their way: a proof may be lost, but never invented.

LEASETRACE_DAMAGE_TRIALS is how often each kind of damage is tried on each case, and
LEASETRACE_DAMAGE_SEED chooses other damage. A failure names the folder with the damaged logs.
"""

import json
import os
import re
import shutil
from datetime import datetime, timedelta
from random import Random

import pytest
import yaml
from harness import CORPUS, run
from mangle import files_of, write_files

TRIALS = int(os.environ.get("LEASETRACE_DAMAGE_TRIALS", "12"))
SEED = os.environ.get("LEASETRACE_DAMAGE_SEED", "1")
CASES = sorted(path.parent for path in CORPUS.rglob("case.yaml"))

DAEMON_LOGS = r"(slurm(ctl)?d[^/]*\.log|audit\.log|(Event|Start|Negotiator)Log)$"
# A native log that has lost a lease cannot be told from one whose lease was never written, so
# these are only ever repeated.
GROWING_FILES = DAEMON_LOGS + r"|manager\.log$|history$"
ISO_SECOND = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


def named(files, pattern):
    return [name for name in files if re.search(pattern, name)]


def lines_of(data):
    return data.splitlines(keepends=True)


# Each kind of damage gives the new files, or None if the case has nothing that it applies to.
def files_missing(files, random):
    if len(files) < 2:
        return None
    return {
        name: files[name] for name in random.sample(sorted(files), random.randrange(1, len(files)))
    }


def perhaps_fewer(files, random):
    """The other sources can hide what one damaged file would lead to."""
    return (random.random() < 0.5 and files_missing(files, random)) or files


def file_cut(files, random):
    files = perhaps_fewer(files, random)
    name = random.choice(sorted(files))
    lines = lines_of(files[name])
    place = random.randint(0, len(lines))
    return files | {name: b"".join(random.choice([lines[:place], lines[place:]]))}


def lines_lost(files, random):
    files = perhaps_fewer(files, random)
    thinned = {
        name: b"".join(line for line in lines_of(files[name]) if random.random() >= 0.01)
        for name in named(files, DAEMON_LOGS)
    }
    return files | thinned if thinned else None


def block_repeated(files, random):
    logs = named(files, GROWING_FILES)
    if not logs:
        return None
    name = random.choice(logs)
    lines = lines_of(files[name])
    first = random.randrange(len(lines))
    seam = first + random.randint(1, 250)
    return files | {name: b"".join(lines[:seam] + lines[first:])}


def node_clock_wrong(files, random):
    logs = named(files, "slurmd")
    if not logs:
        return None
    name = random.choice(logs)
    error = timedelta(seconds=random.choice([-3600, -90, -3, 3, 90, 3600]))

    def wrong(stamp):
        return (datetime.fromisoformat(stamp[0].decode()) + error).isoformat().encode()

    return files | {name: ISO_SECOND.sub(wrong, files[name])}


KEEPS_THE_EVIDENCE = [block_repeated, node_clock_wrong]
DAMAGE = [files_missing, file_cut, lines_lost, *KEEPS_THE_EVIDENCE]


def family(check):
    """A clash whose GPU has lost its name is still seen by count."""
    return "double-allocation" if check == "gpu-overcommit" else check


def is_expected(finding, entry):
    """With less to go on, a true fault may lose its cause, its place or some of its jobs."""
    jobs = set(entry.get("jobs", finding["jobs"]))
    shares_a_job = not jobs or bool(jobs & set(finding["jobs"]))
    lost_its_holds = (entry["check"], finding["check"]) == ("double-allocation", "double-booking")
    return (family(entry["check"]) == family(finding["check"]) or lost_its_holds) and shares_a_job


def is_allowed(finding, entry):
    return all(
        set(value) <= set(finding["jobs"]) if key == "jobs" else finding[key] == value
        for key, value in entry.items()
    )


def false_answers(report, case, keeps_the_evidence):
    expected, allowed = case.get("expect") or [], case.get("allow") or []
    answers = [
        f"false proof of {finding['check']} {finding['jobs']}"
        for finding in report["findings"]
        if finding["confidence"] == "proven"
        and not any(is_expected(finding, entry) for entry in expected)
        and not any(is_allowed(finding, entry) for entry in allowed)
    ]
    if keeps_the_evidence and expected and report["verdict"] == "clean":
        answers.append("false clean")
    return answers


def judge(logs, case, keeps_the_evidence):
    done = run("check", "--json", "--tz", case.get("tz", "UTC"), logs)
    if done.returncode == 2:
        return [f"refused: {done.stderr}"] if keeps_the_evidence else []
    return false_answers(json.loads(done.stdout), case, keeps_the_evidence)


def case_of(folder):
    return yaml.safe_load((folder / "case.yaml").read_text())


def name_of(folder):
    return "-".join(folder.relative_to(CORPUS).parts)


@pytest.mark.parametrize("folder", CASES, ids=name_of)
def test_damage_gives_no_false_answer(tmp_path, folder):
    case, whole = case_of(folder), files_of(folder / "logs")
    wrong, tried = [], 0
    for damage in DAMAGE:
        for trial in range(TRIALS):
            name = f"{damage.__name__}-{trial}"
            files = damage(whole, Random(f"{SEED} {name_of(folder)} {name}"))
            if not files:
                continue
            tried += 1
            logs = write_files(tmp_path / name, files)
            answers = judge(logs, case, damage in KEEPS_THE_EVIDENCE)
            wrong += [f"{logs}: {answer}" for answer in answers]
            if not answers:
                shutil.rmtree(logs)
    assert tried >= TRIALS
    assert not wrong, "\n".join(wrong)


def test_the_judge_finds_a_proof_that_the_case_does_not_have():
    folder = CORPUS / "htcondor/two-startds"
    case = case_of(folder)
    assert judge(folder / "logs", case, True) == []
    case["expect"] = [entry for entry in case["expect"] if entry["jobs"] != ["4.0"]]
    assert judge(folder / "logs", case, False) == ["false proof of usage-wrong ['4.0']"]


def test_the_judge_finds_a_clean_verdict_on_a_faulty_case():
    logs, faulty = CORPUS / "manager/clean/logs", case_of(CORPUS / "manager/every-check")
    assert judge(logs, faulty, True) == ["false clean"]
    assert judge(logs, faulty, False) == []


@pytest.mark.parametrize("damage", DAMAGE, ids=lambda damage: damage.__name__)
def test_each_kind_of_damage_changes_the_files_and_follows_its_seed(damage):
    whole = files_of(CORPUS / "slurm/clean-default/logs")
    results = [damage(whole, Random(seed)) for seed in (1, 1, 2, 3)]
    assert results[0] == results[1]
    assert any(files and files != whole for files in results)
