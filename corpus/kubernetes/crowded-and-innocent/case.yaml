tz: UTC
verdict: unknown
expect: []
