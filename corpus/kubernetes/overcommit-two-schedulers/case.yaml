tz: UTC
verdict: faulty
expect:
  - {check: gpu-overcommit, jobs: ["speech/decode-a2", "vision/train-a2"], node: gpu-a2, confidence: proven, cause: two-schedulers}
