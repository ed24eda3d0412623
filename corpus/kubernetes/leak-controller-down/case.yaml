tz: UTC
verdict: faulty
expect:
  - {check: leaked-lease, jobs: ["vision/deleted"], node: gpu-a1, gpu: "gpu-0", confidence: proven, cause: controller-down}
  - {check: leaked-lease, jobs: ["vision/finishes"], node: gpu-a1, gpu: "gpu-1", confidence: proven, cause: controller-down}
