tz: UTC
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["speech/decode-1", "vision/pretrain"], node: gpu-a1, gpu: "gpu-0", confidence: proven, cause: pool-renamed}
  - {check: double-allocation, jobs: ["speech/decode-2", "vision/pretrain"], node: gpu-a1, gpu: "gpu-1", confidence: proven, cause: pool-renamed}
