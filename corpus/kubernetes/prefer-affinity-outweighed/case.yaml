tz: UTC
verdict: faulty
expect:
  - {check: preference-violation, jobs: ["vision/train-2"], node: gpu-a1, confidence: proven, cause: affinity-outweighed}
  - {check: preference-violation, jobs: ["vision/train-3"], node: gpu-a1, confidence: proven, cause: affinity-outweighed}
