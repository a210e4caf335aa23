"""Questions and predictions, in the files that benchmarks publish and teams keep."""
