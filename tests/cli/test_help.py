"""--help, suggestions, the man page, completion and the progress line."""

import re
import shlex
import shutil
import subprocess

import pytest
from corpus_cases import CLEAN, make_case
from harness import BINARY, ROOT, run
from pseudo_terminal import Screen

COMMANDS = sorted(path.stem for path in (ROOT / "cli/commands").glob("*.c"))
ALLOCATOR = ROOT / "examples/allocator/allocator.py"


def options_in(help_text):
    return set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", help_text, re.M))


def test_help_lists_every_command():
    listed = re.findall(r"^  (\w+) ", run("--help", status=0).stdout, re.M)
    assert sorted(listed) == COMMANDS
    assert run(status=2).stderr == run("help", status=0).stdout == run("-h", status=0).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_that_use_only_its_options(command):
    text = run(command, "--help", status=0).stdout
    assert text == run("help", command, status=0).stdout
    examples = [shlex.split(line) for line in text.split("examples:\n")[1].splitlines()]
    own = [words for words in examples if words[:2] == ["leasetrace", command]]
    assert own
    for words in own:
        end = words.index("|") if "|" in words else None
        run(command, "--help", *words[2:end], status=0)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["chekc"], "did you mean 'check'?"),
        (["diag"], "did you mean 'diagnose'?"),
        (["help", "repaly"], "did you mean 'replay'?"),
        (["check", "--basline=x"], "did you mean --baseline?"),
        (["--json", "check"], "the command comes before --json"),
        (["/var/log/slurm"], "leasetrace check LOGS"),
        (["corpus", "--shard"], "--shard needs a value"),
        (["help", "--as", "fish"], "man, bash or zsh"),
    ],
)
def test_a_mistake_gets_a_hint(words, hint):
    assert hint in run(*words, status=2).stderr


@pytest.mark.skipif(not shutil.which("groff"), reason="there is no groff")
def test_the_man_page_is_valid_and_has_every_option():
    page = subprocess.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n"],
        input=run("help", "--as", "man", status=0).stdout,
        capture_output=True,
        text=True,
        check=True,
    )
    assert not page.stderr
    for command in COMMANDS:
        text = run("help", command).stdout
        for part in [*options_in(text), *text.split("examples:\n")[1].splitlines()]:
            assert part.strip() in page.stdout


COMPLETED = {
    "diagn\t": "diagnose",
    "help shr\t": "help shrink",
    "corpus --juni\tx": "corpus --junit",
    "check --only wrong-v\t": "check --only wrong-victim",
    "check --skip=leaked-lease,wrong-v\t": "check --skip=leaked-lease,wrong-victim",
    "replay --defect unr\t": "replay --defect unranked-preemption",
    "report --as mar\t": "report --as markdown",
    "check --policy manag\t": "check --policy manager.log",
    "check --json manag\t": "check --json manager.log",
}


@pytest.mark.parametrize(
    ("shell", "load"),
    [
        ("bash --norc", "source _leasetrace"),
        ("zsh -f", "fpath=($PWD $fpath); autoload compinit; compinit -u -D"),
    ],
)
def test_completion_in_a_real_shell(tmp_path, shell, load):
    name = shell.split()[0]
    if not shutil.which(name):
        pytest.skip(f"there is no {name}")
    (tmp_path / "_leasetrace").write_text(run("help", "--as", name, status=0).stdout)
    (tmp_path / "manager.log").touch()
    with Screen(*shell.split(), cwd=tmp_path, HOME=str(tmp_path)) as screen:
        screen.type(f'{load}; leasetrace() {{ echo "$*" >>typed; echo "done $((++n))."; }}\n')
        for count, keys in enumerate(["", *COMPLETED], 1):
            screen.type(f"leasetrace {keys}\n")
            screen.wait_for(f"done {count}.")
    lines = (tmp_path / "typed").read_text().splitlines()[1:]
    assert [re.sub("[ =]x$", "", line) for line in lines] == list(COMPLETED.values())


def test_long_work_shows_a_line_on_a_terminal_and_wipes_it(tmp_path):
    make_case(tmp_path, "", CLEAN)
    slow = f"until [ -e go ]; do sleep 0.05; done; exec {ALLOCATOR}"
    with Screen(
        BINARY, "replay", "--timeout=5m", "--allocator", slow, "logs", cwd=tmp_path
    ) as screen:
        screen.wait_for("\rreplaying, ")
        (tmp_path / "go").touch()
        assert screen.exit_status() == 0
    progress, result = screen.seen.rsplit("\r\033[K", 1)
    assert "\n" not in progress
    assert "pass" in result
    assert "replaying, " not in result


def test_a_corpus_counts_its_cases_and_only_on_a_terminal(tmp_path):
    for name in "ab":
        make_case(tmp_path / name, "expect: []", CLEAN)
    words = ["corpus", "-j1", "--timeout=5m", "--allocator", f"sleep 1.1; exec {ALLOCATOR}", "."]
    with Screen(BINARY, *words, cwd=tmp_path) as screen:
        assert screen.exit_status() == 0
    assert "\r1 of 2 cases, " in screen.seen
    assert not run(*words, cwd=tmp_path, status=0).stderr
