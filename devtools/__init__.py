"""Tool installation, a local cluster and stand-ins, for the demo, tests and benchmarks."""
