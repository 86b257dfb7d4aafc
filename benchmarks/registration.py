"""Time `register` against retinalysis-registration on full-size pairs, turn and turn about, on one thread each."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from analysis import NoMatch, register
from analysis.arrays import Image, Points
from analysis.evaluation.dataset import read_samples, read_table, spread
from analysis.evaluation.measure import mean
from analysis.evaluation.registration import area_under, control_points


def time_ours(fixed: Image, moving: Image, points: Points) -> tuple[float, Points]:
    start = time.process_time()
    try:
        landed = register(fixed, moving)(points)
    except NoMatch:
        landed = np.full_like(points, np.inf)
    return time.process_time() - start, landed


def time_peer(peer: "subprocess.Popen[str]", fixed: Image, moving: Image, points: Points) -> tuple[float, Points]:
    assert peer.stdin and peer.stdout
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "pair.npz", fixed=fixed, moving=moving, points=points)
        print(path, file=peer.stdin, flush=True)
        if not (answer := peer.stdout.readline()):
            raise SystemExit("The peer stopped. Is retinalysis-registration installed for that Python?")
    seconds, landed = json.loads(answer)
    return seconds, np.array(landed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, help="a set with pairs.csv and points.csv, such as fire")
    parser.add_argument("peer_python", type=Path, help="the Python of an environment that holds the peer")
    parser.add_argument("--limit", type=int, default=12, help="how many pairs, evenly spaced")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)

    samples, points = {sample.id: sample for sample in read_samples(arguments.pairs)}, control_points(arguments.pairs)
    rows: dict[str, list[tuple[float, float]]] = {"Retinode": [], "peer": []}
    command = [arguments.peer_python, Path(__file__).with_name("registration_peer.py")]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=one_thread) as peer:
        for pair in spread(read_table(arguments.pairs / "pairs.csv"), arguments.limit):
            zoom = 1 / (samples[pair["fixed"]].number("scale") or 1)
            fixed, moving = (
                cv2.resize(samples[pair[side]].image(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
                for side in ("fixed", "moving")
            )
            truth, given = np.hsplit((points[pair["pair"]] + 0.5) * zoom - 0.5, 2)
            runs = time_ours(fixed, moving, given), time_peer(peer, fixed, moving, given)
            for row, (seconds, landed) in zip(rows.values(), runs, strict=True):
                row.append((seconds, area_under(np.linalg.norm(landed - truth, axis=1).mean())))

    for name, row in rows.items():
        times, areas = zip(*row, strict=True)
        print(f"{name}: CPU seconds a pair {mean(times)}; AUC {mean(areas)}")
    ratios = [theirs[0] / ours[0] for ours, theirs in zip(*rows.values(), strict=True)]
    print(f"Times faster: {mean(ratios)}")


if __name__ == "__main__":
    main()
