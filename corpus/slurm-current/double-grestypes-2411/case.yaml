tz: UTC
expect:
  - {check: double-allocation, jobs: ["3", "1"], node: gpu01, gpu: "0", confidence: proven, cause: controller-restart}
  - {check: double-allocation, jobs: ["4", "2"], node: gpu03, gpu: "0", confidence: proven, cause: controller-restart}
  - {check: double-allocation, jobs: ["4", "2"], node: gpu03, gpu: "1", confidence: proven, cause: controller-restart}
