## The benchmark.
