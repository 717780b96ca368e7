"""Timings beside the peers. Run one as `python -m svmbench.experiments.benchmarks.NAME`."""
