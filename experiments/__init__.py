"""Named studies, an example plug-in and the benchmarks."""
