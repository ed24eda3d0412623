tz: UTC
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["vision/sweep-3-tdwz4", "vision/sweep-1-5btzj"], node: gpu-01, gpu: "gpu-0", confidence: proven, cause: scheduler-race}
  - {check: double-allocation, jobs: ["vision/sweep-5-wt8c6", "vision/sweep-3-tdwz4"], node: gpu-01, gpu: "gpu-0", confidence: proven, cause: scheduler-race}
