"""The lint that keeps each layer from including a later one."""

import subprocess

import pytest
from harness import ROOT


def lint(folder, path, header):
    (folder / path).parent.mkdir(parents=True)
    (folder / path).write_text(f'#include <stdio.h>\n#include "{header}"\n')
    script = ROOT / "scripts/check-layers"
    return subprocess.run([script, path], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "path, header",
    [
        ("core/model/a.c", "reports/terminal.h"),
        ("case/a.h", "replay/engine/replay.h"),
        ("core/a.c", "../cli/command.h"),
    ],
)
def test_a_later_layer_is_refused_with_its_line(tmp_path, path, header):
    done = lint(tmp_path, path, header)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{path}:2: ")


@pytest.mark.parametrize(
    "path, header",
    [
        ("reports/a.c", "core/base/text.h"),
        ("case/a.c", "case/store/database.h"),
        ("tests/unit/a.c", "cli/command.h"),
    ],
)
def test_an_earlier_layer_is_allowed(tmp_path, path, header):
    assert lint(tmp_path, path, header).returncode == 0
