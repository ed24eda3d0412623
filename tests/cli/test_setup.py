"""scripts/setup.sh on a system with dnf. The package manager is a stand-in that notes its words."""

import shutil
import subprocess

import pytest
from harness import ROOT


@pytest.fixture
def need_build_packages(tmp_path):
    def with_dnf_that(exits):
        stand_ins = {
            "id": "echo 0",
            "rpm": 'case "$*" in *simdjson* | *libyaml*) exit 1 ;; esac',
            "dnf": f'echo "dnf $*"; exit {exits}',
        }
        for name, body in stand_ins.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
        script = 'set -euo pipefail; . "$0"; need_packages "${build_packages[@]}"'
        command = [shutil.which("bash"), "-c", script, ROOT / "scripts/setup.sh"]
        return subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)

    return with_dnf_that


def test_every_build_package_has_a_name_and_only_the_missing_are_installed(need_build_packages):
    done = need_build_packages(exits=0)
    assert done.returncode == 0 and "equivalents" not in done.stderr
    assert "dnf install -y -q libyaml-devel simdjson-devel\n" in done.stderr


def test_a_failure_says_what_to_do(need_build_packages):
    done = need_build_packages(exits=1)
    assert done.returncode == 2 and "EPEL" in done.stderr and "self-contained" in done.stderr
