"""usage: seed.py FOLDER. Writes FOLDER/TARGET/* from the corpus, the tests' data and seeds/."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tarfile
import zipfile
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FAMILY_OF_CORPUS = {"manager": "native", "torque": "pbs"}
LONGEST = 6000


def head(path, size):
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    return data if len(data) <= size else data[: data.rfind(b"\n", 0, size) + 1]


def bundle(files):
    return b"".join(
        b"==> %s <==\n%s\n" % (name.encode(), data.rstrip(b"\n")) for name, data in files
    )


def corpus_seeds(seeds):
    for logs in sorted(ROOT.glob("corpus/*/*/logs")):
        family = FAMILY_OF_CORPUS.get(logs.parts[-3], logs.parts[-3])
        files = {
            str(path.relative_to(logs)): path for path in sorted(logs.rglob("*")) if path.is_file()
        }
        seeds[family] += [bundle([(name, head(path, LONGEST))]) for name, path in files.items()]
        # Several files together reach the code that reconciles them.
        seeds[family].append(
            bundle((name, head(path, LONGEST // 3)) for name, path in list(files.items())[:16])
        )


def packed_seeds(log):
    tar, zipped = io.BytesIO(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, data in ("a.log", log), ("b.gz", gzip.compress(log, mtime=0)):
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.log"), log, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("b.tar"), tar.getvalue()[:3072])
    zstd = b"\x28\xb5\x2f\xfd\x00\x50" + (len(log) << 3 | 1).to_bytes(3, "little") + log
    messy = b"\xef\xbb\xbf\x1b[1m\x1b]0;t\a\xe9" + bytes(20) + log.replace(b"\n", b"\r\n")
    plain = [tar.getvalue()[:4096], zipped.getvalue(), log.decode().encode("utf-16"), messy]
    return [
        zstd,
        lzma.compress(log),
        bz2.compress(log),
        *plain,
        *(gzip.compress(data, mtime=0) for data in plain),
    ]


def format_file_seeds():
    kernel, homegrown = (
        path.read_bytes()
        for path in (ROOT / "parsers/formats/kernel.yaml", ROOT / "examples/formats/homegrown.yaml")
    )
    kernel_log = b"\n".join(re.findall(rb"sample: '(.*)'", kernel))
    homegrown_log = head(ROOT / "corpus/manager/three-bugs/homegrown.log", 4000)
    pairs = (kernel, kernel_log), (homegrown, homegrown_log)
    return [
        kernel,
        homegrown,
        *(bundle([("format.yaml", rules), ("log", log)]) for rules, log in pairs),
    ]


def all_seeds():
    seeds = defaultdict(list)
    corpus_seeds(seeds)
    lines = (ROOT / "corpus/manager/every-check/logs/manager.log").read_bytes().splitlines(True)
    parts = [
        ("m.log.3", lines[:25]),
        ("m.log.1", lines[30:50]),
        ("m.log", lines[50:]),
        ("copy", lines[40:60]),
    ]
    seeds["native"].append(bundle((name, b"".join(part)) for name, part in parts))
    seeds["input"] = packed_seeds(b"".join(lines[:4]))
    my, target, *rows = (ROOT / "tests/data/classad/answers.tsv").read_bytes().splitlines()
    seeds["classad"] = [
        b"\n".join([row.split(b"\t")[0], my, target]) for row in rows[:: len(rows) // 400 + 1]
    ]
    seeds["yaml"] = format_file_seeds() + [
        path.read_bytes() for path in sorted(ROOT.glob("corpus/*/*/case.yaml"))
    ]
    for path in sorted(ROOT.glob("tests/fuzz/seeds/*")) + sorted(ROOT.glob("tests/fuzz/crashes/*")):
        seeds[path.name.split("-")[0]].append(path.read_bytes())
    return seeds


if __name__ == "__main__":
    for name, samples in all_seeds().items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        for number, sample in enumerate(dict.fromkeys(samples)):
            (folder / str(number)).write_bytes(sample)
