"""Send studies to a node while its parts are killed, and then look for anything lost, doubled or leaked.

It runs in namespaces of its own, which give it a network with only loopback and a small disk to fill.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.isolation import isolate


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.faults", description=__doc__)
    parser.add_argument("layout", choices=["embedded", "redis", "postgresql"])
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, help="an empty folder for the logs; a temporary one if left out")
    options = parser.parse_args()
    if options.studies < 24:
        parser.error("the three outages need at least 24 studies")
    isolate()

    from benchmarks.faults.run import run

    folder = (options.out or Path(tempfile.mkdtemp(prefix="faults-"))).resolve()
    findings = run(folder, options.layout, options.studies, options.kills, options.seed)
    print("\n".join([*findings, f"{len(findings)} findings. The logs are in {folder}"]))
    return bool(findings)


sys.exit(main())
