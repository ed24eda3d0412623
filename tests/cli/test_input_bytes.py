"""However a log was encoded, packed or pasted, the answer is that of the clean file."""

import bz2
import gzip
import io
import lzma
import os
import struct
import tarfile
import zipfile
from types import SimpleNamespace

import pytest
from harness import CORPUS, ask, native, run

LOG = (CORPUS / "manager/every-check/logs/manager.log").read_bytes()
LONG_LOG = (CORPUS / "manager/three-bugs/logs/manager.log").read_bytes()
CLEAN_LOG = (CORPUS / "manager/clean/logs/manager.log").read_bytes()


def answer(*inputs, **options):
    """The result, with each cited line's number and text but not its path."""
    report = ask("check", *inputs, **options)
    for finding in report["findings"]:
        finding["evidence"] = [(line["line"], line["text"]) for line in finding["evidence"]]
    del report["sources"]
    return report


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def zstd(data, header=b"\x00\x50"):
    """A frame of stored blocks, since Python's library has no zstd."""
    blocks = [data[at : at + 1000] for at in range(0, len(data), 1000)]
    headers = [struct.pack("<I", len(block) << 3 | (block is blocks[-1]))[:3] for block in blocks]
    return (
        b"\x28\xb5\x2f\xfd" + header + b"".join(a + b for a, b in zip(headers, blocks, strict=True))
    )


def tar(members, mode="w"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode, format=tarfile.GNU_FORMAT) as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def zipped_to_a_pipe(log, method):
    """Its lengths follow its members, since a pipe cannot be gone back in."""
    buffer = io.BytesIO()
    pipe = SimpleNamespace(write=buffer.write, flush=buffer.flush)
    with zipfile.ZipFile(pipe, "w", method) as archive:
        archive.writestr("d/", b"")
        archive.writestr("d/empty", b"")
        archive.writestr("d/manager.log", log)
    return buffer.getvalue()


def each_line(change):
    return lambda log: b"".join(change(line) + b"\n" for line in log.splitlines())


def nested(pack, depth, data):
    return nested(pack, depth - 1, pack(data)) if depth else data


VARIANTS = {
    "crlf": each_line(lambda line: line + b"\r"),
    "crlf-twice": each_line(lambda line: line + b"\r\r"),
    "cr": lambda log: log.replace(b"\n", b"\r"),
    "bom": lambda log: b"\xef\xbb\xbf" + log,
    "utf-16": lambda log: log.decode().replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be-without-mark": lambda log: log.decode().encode("utf-16-be"),
    "colour": each_line(
        lambda line: b"\x1b]0;title\a\x1b[1;32m" + line[:24] + b"\x1b(B\x1b[m\x1b[K" + line[24:]
    ),
    "no-break-spaces": lambda log: log.replace(b" ", "\N{NO-BREAK SPACE}".encode()),
    "no-last-newline": lambda log: log.rstrip(),
    "nuls-between-lines": lambda log: log.replace(b"\n", b"\n" + bytes(4096), 40) + bytes(512),
    "nuls-from-copytruncate": lambda log: bytes(3 << 20) + log,
    "gzip": gzip.compress,
    "gzip-members": lambda log: (
        gzip.compress(log[:777]) + gzip.compress(b"") + gzip.compress(log[777:])
    ),
    "gzip-padded": lambda log: gzip.compress(log) + bytes(100_000),
    "zstd": zstd,
    "zstd-window-of-2-gib": lambda log: zstd(log, b"\x00\xa8"),
    "zip-streamed": lambda log: zipped_to_a_pipe(log, zipfile.ZIP_DEFLATED),
    "zip-streamed-stored": lambda log: zipped_to_a_pipe(log, zipfile.ZIP_STORED),
    "xz": lzma.compress,
    "bzip2": bz2.compress,
    "layers": lambda log: gzip.compress(zstd(lzma.compress(log.decode().encode("utf-16")))),
    "tar": lambda log: tar({"./logs/manager.log": log}),
    "tar-gz-of-gz": lambda log: tar({"manager.log.gz": gzip.compress(log)}, "w:gz"),
    "zip-in-tar-xz": lambda log: tar(
        {"inner.zip": zipped({"d/": b"", "d/manager.log": log})}, "w:xz"
    ),
    "zip-with-a-program": lambda log: zipped(
        {"a": b"\x7fELF" + bytes(99_999) + LONG_LOG, "manager.log": log}
    ),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    report = answer(write(tmp_path_factory.mktemp("clean") / "log", LOG))
    assert report["verdict"] == "faulty"
    return report


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_findings_and_quotes(tmp_path, expected, variant):
    assert answer(write(tmp_path / "log", VARIANTS[variant](LOG))) == expected


@pytest.mark.parametrize("variant", ["crlf", "utf-16", "gzip", "xz", "tar", "nuls-between-lines"])
def test_line_numbers_stay_true_over_many_blocks(tmp_path, variant):
    log = LONG_LOG.replace(b"\n", ("\n# " + "x\N{GRINNING FACE}" * 120 + "\n").encode())
    assert answer(write(tmp_path / "a", VARIANTS[variant](log))) == answer(
        write(tmp_path / "b", log)
    )


@pytest.mark.parametrize("variant", ["crlf", "tar-gz-of-gz"])
def test_a_pipe_is_read_like_a_file(expected, variant):
    assert answer("-", "-", stdin=VARIANTS[variant](LOG)) == expected


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8", "utf-16"])
def test_names_keep_their_letters(tmp_path, encoding):
    log = native("0 assign job=café gpu=g\n1 assign job=Müller gpu=g\n9 end job=café")
    (finding,) = ask("check", write(tmp_path / "log", log.encode(encoding)))["findings"]
    assert finding["jobs"] == ["Müller", "café"]


def test_half_a_utf16_pair_is_replaced_and_the_rest_is_read(tmp_path):
    log = LONG_LOG.decode().replace("job=", "job=\ud83d").encode("utf-16", "surrogatepass")
    replaced = LONG_LOG.decode().replace("job=", "job=\ufffd").encode()
    assert answer(write(tmp_path / "a", log)) == answer(write(tmp_path / "b", replaced))


def test_prompts_and_a_title_are_not_malformed(tmp_path):
    above = b"Incident of 1 March\n\n[root@head ~]# cat manager.log\n"
    report = ask("check", write(tmp_path / "log", above + LOG + b"ann@head:~$ \n"))
    assert report["sources"][0]["malformed"] == 0
    assert report["coverage"] == ask("check", write(tmp_path / "plain", LOG))["coverage"]


def test_words_below_the_data_are_malformed(tmp_path):
    report = ask("check", write(tmp_path / "log", LOG + b"Incident of 1 March\n"))
    assert report["sources"][0]["malformed"] == 1


def test_half_a_line_before_nuls_is_dropped_and_reported(tmp_path):
    lines = native(
        "0 assign job=a gpu=g1\n1 assign job=b gpu=g12\n2 assign job=c gpu=g3\n9 end job=a"
    ).splitlines(True)
    torn = (lines[0] + lines[1][:-2]).encode() + bytes(300) + "".join(lines[2:]).encode()
    done = run("timeline", write(tmp_path / "log", torn))
    assert "NUL bytes" in done.stderr
    assert [hold["job"] for hold in ask("timeline", tmp_path / "log")["holds"]] == ["a", "c"]


@pytest.mark.parametrize("packed", [False, True], ids=["folder", "tar"])
@pytest.mark.parametrize(
    ("target", "dangles"),
    [("../manager.log", False), ("..", False), ("manager.log", True), ("/gone/manager.log", True)],
)
def test_a_dangling_link_is_missing_evidence(tmp_path, packed, target, dangles):
    logs = tmp_path / "logs"
    write(logs / "manager.log", native("0 assign job=a gpu=g0\n9 end job=a").encode())
    (logs / "n2").mkdir()
    (logs / "n2/manager.log").symlink_to(target)
    if packed:
        with tarfile.open(tmp_path / "logs.tar", "w") as archive:
            archive.add(logs, "logs")
        logs = tmp_path / "logs.tar"
    done = run("check", logs, status=3 if dangles else 0)
    assert ("n2/manager.log: a symbolic link whose target is" in done.stderr) == dangles
    run("ingest", "--db", tmp_path / "case.db", logs, status=0)
    run("check", tmp_path / "case.db", status=done.returncode)


def test_links_empty_files_and_pipes_in_a_folder_change_nothing(tmp_path, expected):
    log = write(tmp_path / "logs/manager.log", LOG)
    empty = write(tmp_path / "logs/manager.log.1", b"")
    (tmp_path / "logs/a-link").symlink_to("manager.log")
    (tmp_path / "logs/loop").symlink_to(".")
    (tmp_path / "logs/other-loop").symlink_to("..")
    os.mkfifo(tmp_path / "logs/fifo")
    assert answer(tmp_path / "logs", log, log, empty) == expected
    read = [
        source["path"] for source in ask("check", tmp_path / "logs")["sources"] if source["format"]
    ]
    assert read == [str(log)]


def test_an_empty_file_alone_is_an_error(tmp_path):
    assert "the file is empty" in run("check", write(tmp_path / "log", b"\n\n"), status=2).stderr


def test_an_archive_of_many_members(tmp_path):
    lines = CLEAN_LOG.splitlines(True)
    members = {f"manager.log.{len(lines) - 1 - i}": line for i, line in enumerate(lines)}
    report = answer(write(tmp_path / "logs.tgz", tar(members, "w:gz")))
    assert report == answer(write(tmp_path / "whole", CLEAN_LOG))


@pytest.mark.parametrize("variant", ["gzip", "zstd", "tar", "tar-gz-of-gz", "zip"])
def test_a_cut_file_is_used_but_never_clean(tmp_path, variant):
    packed = zipped({"log": CLEAN_LOG}) if variant == "zip" else VARIANTS[variant](CLEAN_LOG)
    path = write(tmp_path / "log", packed[: len(packed) * 2 // 3])
    report = ask("check", path)
    assert (report["verdict"], report["findings"]) == ("unknown", [])
    assert report["totals"]["jobs"] > 10
    assert (
        "cut short; it is good up to line" in report["sources"][-1]["problem"]
        or len(report["sources"]) == 2
    )
    run("check", path, "--strict", status=2)


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, bz2.compress])
def test_a_damaged_file_beside_a_clean_log_is_never_clean(tmp_path, pack):
    write(tmp_path / "manager.log", CLEAN_LOG)
    damaged = write(tmp_path / "other", pack(LOG)[:10] + b"\xff" * 200)
    assert "data is damaged" in run("check", tmp_path, status=3).stderr
    run("check", damaged, status=2)


def with_method(archive, method):
    return archive[:8] + struct.pack("<H", method) + archive[10:]


@pytest.mark.parametrize(
    "packed, reason",
    [
        (zstd(LOG, b"\x01\x50\x07"), "needs the dictionary"),
        (with_method(zipped({"log": LOG}), 9), "(deflation-64-bit) cannot be unpacked here"),
        (zipped_to_a_pipe(LOG, zipfile.ZIP_BZIP2), "(bzip) that was written as a stream"),
    ],
    ids=["dictionary", "deflate64", "streamed-bzip2"],
)
def test_what_cannot_be_unpacked_is_refused_for_its_true_reason(tmp_path, packed, reason):
    done = run("check", write(tmp_path / "log", packed))
    if done.returncode == 1:  # A later libarchive may read it.
        assert "78 proven" in done.stdout
    else:
        assert (
            reason in done.stderr
            and "damaged" not in done.stderr
            and "cut short" not in done.stderr
        )


def test_a_bomb_is_refused(tmp_path):
    mebibyte_of_zeros = b"\x28\xb5\x2f\xfd\x00\x50" + b"\x02\x00\x10\x00" * 7 + b"\x03\x00\x10\x00"
    bomb = write(tmp_path / "bomb.tar", tar({"zeros.zst": mebibyte_of_zeros * 300}))
    assert "times its size" in run("check", bomb, status=2).stderr


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a": data})])
def test_deep_nesting_is_refused(tmp_path, expected, pack):
    assert answer(write(tmp_path / "deep", nested(pack, 8, LOG))) == expected
    assert (
        "more than 8"
        in run("check", write(tmp_path / "deeper", nested(pack, 9, LOG)), status=2).stderr
    )


def test_an_archive_is_not_overwritten(tmp_path):
    archive = write(tmp_path / "logs.tar", tar({"manager.log": LOG}))
    assert "one of the inputs" in run("replay", archive, "--emit", archive, status=2).stderr
