tz: UTC
expect:
  - {check: needless-preemption, jobs: ["1.0", "2.0"], cause: best-fit-first, confidence: proven}
  - {check: needless-preemption, jobs: ["2.0", "4.0"], cause: best-fit-first, confidence: proven}
  - {check: needless-preemption, jobs: ["3.0", "2.0"], cause: best-fit-first, confidence: proven}
  - {check: needless-preemption, jobs: ["2.0", "5.0"], cause: best-fit-first, confidence: proven}
