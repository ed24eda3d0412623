"""What happens to an incident's files on their way. Files are a dict of relative path to bytes."""

import csv
import gzip
import io
import re

# The first line of a record, in the files that only ever grow, and so are rotated.
RECORD_STARTS = {
    r"slurm(ctl)?d.*\.log$": rb"^\[\d",
    r"jobcomp": rb"^JobId=",
    r"manager\.log$": rb"^\d",
    r"(Start|Sched|Shadow|Match|Negotiator)Log$": rb"^\d",
    r"EventLog$": rb"^\d\d\d \(",
}


def files_of(folder):
    files = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    return {
        name.removesuffix(".gz"): gzip.decompress(data) if name.endswith(".gz") else data
        for name, data in files.items()
    }


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def record_starts(name, data):
    pattern = next(
        (start for names, start in RECORD_STARTS.items() if re.search(names, name)), None
    )
    return [match.start() for match in re.finditer(pattern, data, re.M)] if pattern else []


def each_file(change):
    return lambda files, random: {name: change(data) for name, data in files.items()}


def each_log(change):
    """`change` takes a log's name, its bytes and two places between records, and gives files."""

    def apply(files, random):
        changed = {}
        for name, data in files.items():
            starts = record_starts(name, data)[1:]
            changed |= (
                change(name, data, *sorted(random.sample(starts, 2)))
                if len(starts) > 2
                else {name: data}
            )
        return changed

    return apply


def saved_by_a_spreadsheet(**dialect):
    def save(table):
        header, *rows = [line.split("|") for line in table.decode().splitlines()]
        # It takes step 28.0 for a number.
        rows = [[re.sub(r"^(\d+)\.0$", r"\1", cell) for cell in row] for row in rows]
        text = io.StringIO()
        csv.writer(text, **dialect).writerows([header, *rows, [""] * len(header)])
        return text.getvalue().encode("utf-8-sig")

    return lambda files, random: {
        name: save(data) if name.endswith(".psv") else data for name, data in files.items()
    }


# Each of these must leave the answer as it was.
HARMLESS = {
    "crlf": each_file(lambda data: data.replace(b"\n", b"\r\n")),
    "utf-16": each_file(lambda data: data.decode().encode("utf-16")),
    "colour": each_file(lambda data: re.sub(rb"(?m)^(.{5})", b"\x1b[32m\\1\x1b[m", data)),
    "padded": each_file(lambda data: data.replace(b"\n", b"  \n")),
    "no-last-newline": each_file(lambda data: data.rstrip(b"\n")),
    "nuls": each_file(lambda data: bytes(5000) + data.replace(b"\n", b"\n" + bytes(512), 3)),
    "blank-lines": each_file(lambda data: b"\n\n" + data + b"\n\n"),
    "prompts": each_file(lambda data: b"[root@head ~]# cat it\n" + data + b"[root@head ~]# \n"),
    "title": each_file(lambda data: b"Incident of last night\n\n" + data),
    "fence": each_file(lambda data: b"```\n" + data + b"```\n"),
    "gzip": each_file(lambda data: gzip.compress(data, 1)),
    "commas": saved_by_a_spreadsheet(),
    "semicolons": saved_by_a_spreadsheet(delimiter=";", quoting=csv.QUOTE_ALL),
    "quoted-bars": saved_by_a_spreadsheet(delimiter="|", quoting=csv.QUOTE_ALL),
    "tabs": saved_by_a_spreadsheet(delimiter="\t"),
    "copied": lambda files, random: files | {f"copy/{name}": data for name, data in files.items()},
    "rotated": each_log(
        lambda name, data, a, b: {
            f"{name}.2.gz": gzip.compress(data[:a]),
            f"{name}.1": data[a:b],
            name: data[b:],
        }
    ),
    "overlapping": each_log(
        lambda name, data, a, b: {f"monday/{name}": data[:b], f"friday/{name}": data[a:]}
    ),
    "joined-newest-first": each_log(
        lambda name, data, a, b: {name: data[b:] + data[a:b] + data[:a]}
    ),
    "joined-twice": each_log(lambda name, data, a, b: {name: data + data}),
}


def some_files(files, random):
    share = random.choice([0.2, 0.5, 0.8])
    return {name: data for name, data in files.items() if random.random() < share}


def cut_each(cut):
    return lambda files, random: {
        name: cut(data, random.randint(0, len(data))) if random.random() < 0.6 else data
        for name, data in files.items()
    }


def cut_gzip(data, at):
    packed = gzip.compress(data, 1)
    return packed[: len(packed) * at // (len(data) + 1)]


# None of these may lead to a proven finding that the whole record does not have.
LOSSES = {
    "files": some_files,
    "ends": cut_each(lambda data, at: data[:at]),
    "starts": cut_each(lambda data, at: data[at:]),
    "cut-gzip": cut_each(cut_gzip),
    "rotation": each_log(lambda name, data, a, b: {f"{name}.2": data[:a], name: data[b:]}),
}
