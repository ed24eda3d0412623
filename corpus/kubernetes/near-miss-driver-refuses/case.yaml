tz: UTC
verdict: faulty
expect:
  - {check: double-booking, jobs: ["vision/sweep-6srlb", "speech/decode-f4n9f"], node: gpu-a1, gpu: "gpu-1", confidence: proven, cause: two-schedulers}
