"""What every part of the benchmark is given, and the rows that it gives back."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.speed.peer import Peer

Row = tuple[str, str, str]
"""What was timed, the measurement, and its ratio to something timed in the same run."""


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    peer: Peer

    def in_pairs(self, seconds: float) -> str:
        pair = self.peer.pair_seconds()
        return f"{seconds / pair:.2f} of the peer's pair ({pair:.2f} s)"


def print_row(what: str, measured: str, ratio: str) -> None:
    print(f"| {what} | {measured} | {ratio} |", flush=True)
