tz: UTC
verdict: faulty
expect:
  - {check: preference-violation, jobs: ["vision/train-1"], node: gpu-a1, gpu: "gpu-0", confidence: proven, cause: first-available-per-node}
  - {check: preference-violation, jobs: ["vision/train-2"], node: gpu-a1, gpu: "gpu-1", confidence: proven, cause: first-available-per-node}
