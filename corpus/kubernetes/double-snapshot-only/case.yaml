tz: UTC
verdict: faulty
expect:
  - {check: double-allocation, jobs: ["serving/chat-69f4846589-jbbzs", "speech/live-5787d7dfd8-z7csc"], node: gpu-h1, gpu: "gpu-2", confidence: proven, cause: two-schedulers}
  - {check: double-allocation, jobs: ["speech/live-5787d7dfd8-bpvpg", "serving/chat-69f4846589-66bks"], node: gpu-h1, gpu: "gpu-3", confidence: proven, cause: two-schedulers}
