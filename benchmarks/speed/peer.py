"""`register` against retinalysis-registration on full-size pairs, turn and turn about, on one thread each."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from analysis import NoMatch, register
from analysis.arrays import Image, Points
from analysis.evaluation.dataset import read_samples, read_table, spread
from analysis.evaluation.registration import area_under, control_points
from benchmarks.speed.table import print_row

_PAIRS = 12


def registration(folder: Path, peer_python: Path) -> float:
    """Print both rows, and return the peer's mean CPU seconds for a pair."""
    samples, points = {sample.id: sample for sample in read_samples(folder)}, control_points(folder)
    results = []
    command = [peer_python, Path(__file__).with_name("peer_process.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        for pair in spread(read_table(folder / "pairs.csv"), _PAIRS):
            zoom = 1 / (samples[pair["fixed"]].number("scale") or 1)
            fixed, moving = (
                cv2.resize(samples[pair[side]].image(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
                for side in ("fixed", "moving")
            )
            truth, given = np.hsplit((points[pair["pair"]] + 0.5) * zoom - 0.5, 2)
            runs = _time_ours(fixed, moving, given), _time_peer(peer, fixed, moving, given)
            results.append([(taken, area_under(np.linalg.norm(at - truth, axis=1).mean())) for taken, at in runs])
    (ours, our_area), (theirs, their_area) = np.mean(results, axis=0)
    print_row(f"The peer, one pair (n = {_PAIRS})", f"{theirs:.2f} CPU s, AUC {their_area:.3f}", "")
    print_row(
        "`register`, the same pairs", f"{ours:.2f} CPU s, AUC {our_area:.3f}", f"{theirs / ours:.1f} times as fast"
    )
    return float(theirs)


def _time_ours(fixed: Image, moving: Image, points: Points) -> tuple[float, Points]:
    start = time.process_time()
    try:
        landed = register(fixed, moving)(points)
    except NoMatch:
        landed = np.full_like(points, np.inf)
    return time.process_time() - start, landed


def _time_peer(peer: "subprocess.Popen[str]", fixed: Image, moving: Image, points: Points) -> tuple[float, Points]:
    assert peer.stdin and peer.stdout
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "pair.npz", fixed=fixed, moving=moving, points=points)
        print(path, file=peer.stdin, flush=True)
        if not (answer := peer.stdout.readline()):
            raise SystemExit("The peer stopped. Is retinalysis-registration installed for that Python?")
    seconds, landed = json.loads(answer)
    return seconds, np.array(landed)
