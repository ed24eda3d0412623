"""What the tests of the batch systems share. Times are seconds into a scene, as in harness.at."""

from datetime import datetime, timedelta

from harness import ask

EPOCH = 1772359200


def epoch(seconds):
    return EPOCH + seconds


def local(seconds, form="%a %b %e %H:%M:%S %Y"):
    return (datetime(2026, 3, 1, 10) + timedelta(seconds=seconds)).strftime(form)


def write(folder, **files):
    """Writes each file, with a dot for `__` in its name, and returns the folder."""
    for name, text in files.items():
        (folder / name.replace("__", ".")).write_text(text)
    return folder


def check(text, *options):
    return ask("check", "-", *options, stdin=text)


def holds(text, *options):
    """Each hold as (job, run, node, gpu, start, end)."""
    rows = ask("timeline", "-", *options, stdin=text)["holds"]
    return [
        tuple(row[key] for key in ("job", "run", "node", "gpu", "start", "end")) for row in rows
    ]


def series(text, job, metric, *options):
    samples = ask("usage", "--job", job, "-", *options, stdin=text)["samples"]
    return [(sample["time"], sample["value"]) for sample in samples if sample["metric"] == metric]


def malformed(report):
    return sum(source["malformed"] for source in report["sources"])
