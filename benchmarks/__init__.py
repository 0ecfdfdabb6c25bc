"""Oarlock against its peers. `make bench` runs the race; `python -m benchmarks.race --help` has options."""
