"""Runs in the peers' environment, and prints the median rate of one peer's case."""

import os
import statistics
import sys
from importlib import import_module

peer, name, repeat = sys.argv[1:]
measure = import_module(f"benchmarks.peers.with_{peer}").measure
print(statistics.median(measure(os.environ["PEER_DATABASE_URL"], name) for _ in range(int(repeat))))
