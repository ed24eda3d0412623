tz: UTC
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["speech/decode-h6nmt", "vision/sweep-97484"], node: gpu-a1, gpu: "gpu-0", confidence: proven, cause: two-schedulers}
  - {check: double-allocation, jobs: ["vision/sweep-rxck8", "speech/decode-phcqm"], node: gpu-a2, gpu: "gpu-0", confidence: proven, cause: two-schedulers}
  - {check: double-allocation, jobs: ["vision/sweep-8pbrr", "speech/decode-9g6vg"], node: gpu-a1, gpu: "gpu-1", confidence: proven, cause: two-schedulers}
  - {check: double-allocation, jobs: ["vision/sweep-dxfss", "speech/decode-2zxf9"], node: gpu-a2, gpu: "gpu-1", confidence: proven, cause: two-schedulers}
