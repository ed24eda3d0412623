tz: UTC
verdict: clean
expect: []
