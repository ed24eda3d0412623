tz: Europe/Amsterdam
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["speech/decode", "vision/stuck"], node: gpu-a1, gpu: "gpu-1", confidence: proven, cause: force-delete}
