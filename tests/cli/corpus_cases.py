"""Small corpus cases for tests."""

from harness import native

DOUBLE = """
0 gpu gpu=g0 node=n0
0 gpu gpu=g1 node=n0
1 submit job=a
2 submit job=b
10 assign job=a gpu=g0
20 assign job=b gpu=g0
30 end job=a
40 end job=b
"""
CLEAN = DOUBLE.replace("job=b gpu=g0", "job=b gpu=g1")
EXPECTED = "expect:\n  - {check: double-allocation, jobs: [b, a], gpu: g0}\n"


def make_case(folder, case_yaml, scene=DOUBLE):
    (folder / "logs").mkdir(parents=True)
    (folder / "logs/manager.log").write_text(native(scene))
    (folder / "case.yaml").write_text(case_yaml)
    return folder


def kinds(result):
    """The kinds of difference in each case of a result."""
    return [[difference["kind"] for difference in case["differences"]] for case in result["cases"]]
