"""Makes random days of a real Slurm cluster, and judges leasetrace by their jobs' own record."""

import argparse
import os
import sys
from pathlib import Path

from draw_day import EPISODE_S
from judge import judge_days
from make_days import make_days

ROOT = Path(__file__).resolve().parents[2]


def absolute(text):
    return Path(text).resolve()


def parse_arguments():
    parser = argparse.ArgumentParser(prog="scripts/lab-days", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    make = commands.add_parser("make", help="run a day for each seed, as root, and keep it")
    make.add_argument("folder", type=absolute)
    make.add_argument("seeds", type=int, nargs="+")
    make.add_argument(
        "--suites",
        default="bookworm,trixie,forky",
        help="the Debian suites, which take the seeds in turn (default: %(default)s)",
    )
    make.add_argument(
        "--roots",
        type=absolute,
        default=ROOT / "build-lab",
        help="where the root file systems are kept (default: build-lab)",
    )
    make.add_argument("--seconds", type=int, default=180, help="of each day (default: %(default)s)")
    make.add_argument("--at-once", type=int, default=6, help="days (default: %(default)s)")

    judge = commands.add_parser("judge", help="judge $LEASETRACE by the days in these folders")
    judge.add_argument("folders", type=Path, nargs="+")
    judge.add_argument("--all", action="store_true", help="also list the proofs that are true")

    arguments = parser.parse_args()
    if arguments.command == "make":
        if arguments.seconds < 2 * EPISODE_S:
            parser.error(f"a day takes at least {2 * EPISODE_S} seconds")
        if arguments.at_once < 1:
            parser.error("--at-once must be at least 1")
        if len(set(arguments.seeds)) < len(arguments.seeds):
            parser.error("a seed is given twice")
        if os.geteuid() != 0:
            parser.error("only root can make days, since they need namespaces and chroot")
    return arguments


def main():
    given = parse_arguments()
    if given.command == "make":
        suites = given.suites.split(",")
        return make_days(
            given.folder, given.seeds, suites, given.roots, given.seconds, given.at_once
        )
    program = os.environ.get("LEASETRACE", ROOT / "build/leasetrace")
    return judge_days(program, given.folders, given.all)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
