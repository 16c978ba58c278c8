"""The benchmarks. Documentation/performance.rst gives the method."""
