tz: UTC
expect:
  - {check: preference-violation, jobs: ["3.0"], cause: best-fit-first, confidence: proven}
  - {check: preference-violation, jobs: ["5.1"], cause: claim-reuse, confidence: proven}
