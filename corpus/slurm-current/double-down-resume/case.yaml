tz: UTC
expect:
  - {check: double-allocation, jobs: ["3", "2"], node: gpu01, gpu: "0", confidence: proven, cause: node-resumed-while-exiting}
  - {check: double-allocation, jobs: ["3", "2"], node: gpu01, gpu: "1", confidence: proven, cause: node-resumed-while-exiting}
  - {check: double-allocation, jobs: ["4", "2"], node: gpu01, gpu: "2", confidence: proven, cause: node-resumed-while-exiting}
