"""`register` against retinalysis-registration on full-size pairs, turn and turn about, on one thread each."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from analysis import NoMatch, register
from analysis.arrays import Floats, Image, Points
from evaluation.dataset import read_samples, read_table, spread
from evaluation.registration import area_under, control_points

PAIRS = 12


class Peer:
    """Times are in CPU seconds."""

    def __init__(self, folder: Path, process: subprocess.Popen[str]) -> None:
        self._process, self._points = process, control_points(folder)
        self._samples = {sample.id: sample for sample in read_samples(folder)}
        self._pairs = spread(read_table(folder / "pairs.csv"), PAIRS)

    def race(self) -> Floats:
        """The mean time and the AUC: ours, and then the peer's."""
        results = []
        for pair in self._pairs:
            fixed, moving, truth, given = self._full_size(pair)
            runs = _time_ours(fixed, moving, given), _time_peer(self._process, fixed, moving, given)
            results.append([(taken, area_under(np.linalg.norm(at - truth, axis=1).mean())) for taken, at in runs])
        means: Floats = np.mean(results, axis=0)
        return means

    def pair_seconds(self) -> float:
        """Timed anew on three of the pairs, since a shared machine's speed drifts within a run."""
        pairs = map(self._full_size, self._pairs[::4])
        return fmean(_time_peer(self._process, fixed, moving, given)[0] for fixed, moving, _, given in pairs)

    def _full_size(self, pair: dict[str, str]) -> tuple[Image, Image, Points, Points]:
        """The fixed and moving photographs, and the control points in each."""
        zoom = 1 / (self._samples[pair["fixed"]].number("scale") or 1)
        fixed, moving = (
            cv2.resize(self._samples[pair[side]].image(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
            for side in ("fixed", "moving")
        )
        truth, given = np.hsplit((self._points[pair["pair"]] + 0.5) * zoom - 0.5, 2)
        return fixed, moving, truth, given


@contextmanager
def open_peer(folder: Path, python: Path) -> Iterator[Peer]:
    command = [python, Path(__file__).with_name("peer_process.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        peer = Peer(folder, process)
        peer.pair_seconds()  # its first pairs are slower
        yield peer


def _time_ours(fixed: Image, moving: Image, points: Points) -> tuple[float, Points]:
    start = time.process_time()
    try:
        landed = register(fixed, moving)(points)
    except NoMatch:
        landed = np.full_like(points, np.inf)
    return time.process_time() - start, landed


def _time_peer(peer: subprocess.Popen[str], fixed: Image, moving: Image, points: Points) -> tuple[float, Points]:
    assert peer.stdin and peer.stdout
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "pair.npz", fixed=fixed, moving=moving, points=points)
        print(path, file=peer.stdin, flush=True)
        if not (answer := peer.stdout.readline()):
            raise SystemExit("The peer stopped. Is retinalysis-registration installed for that Python?")
    seconds, landed = json.loads(answer)
    return seconds, np.array(landed)
