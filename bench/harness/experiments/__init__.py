"""The benchmarks. Each module's first line is its help."""
