"""The VM runner, and the means for tests and benchmarks to drive it."""
