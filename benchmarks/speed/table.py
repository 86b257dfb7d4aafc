"""What every part of the benchmark is given, and the rows that it gives back."""

from dataclasses import dataclass
from pathlib import Path

Row = tuple[str, str, str]
"""What was timed, the measurement, and its ratio to something timed in the same run."""


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    pair_seconds: float
    """The registration peer's CPU time for one pair."""

    def in_pairs(self, seconds: float) -> str:
        return f"{seconds / self.pair_seconds:.2f} of the peer's pair"


def print_row(what: str, measured: str, ratio: str) -> None:
    print(f"| {what} | {measured} | {ratio} |", flush=True)
