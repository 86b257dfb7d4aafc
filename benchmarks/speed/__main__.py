"""Time each stage and each interface, with the peers in the same run, and print one table."""

import argparse
import os
import tempfile
from pathlib import Path

import cv2

from benchmarks.isolation import isolate
from benchmarks.speed import library, service
from benchmarks.speed.peer import open_peer
from benchmarks.speed.table import Bench, print_row

PARTS = {
    "register": library.registration,
    "stages": library.stages,
    "studies": library.studies,
    "command": library.command,
    "trips": service.round_trips,
    "receiving": service.receiving,
    "workers": service.workers,
    "memory": service.memory,
    "extremes": service.extremes,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds fire, idrid_lesions and mfiddr")
    parser.add_argument("peer", type=Path, help="the Python of an environment that holds retinalysis-registration")
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)}; all if left out")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {unknown.pop()}")
    isolate()
    cv2.setNumThreads(1)
    print(
        f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}\n\n| What | Measured | Ratio |\n|---|---|---|"
    )
    with open_peer(options.data / "fire", options.peer) as peer:
        for name in options.parts or PARTS:
            with tempfile.TemporaryDirectory() as scratch:
                for row in PARTS[name](Bench(options.data, Path(scratch), peer)):
                    print_row(*row)


if __name__ == "__main__":
    main()
