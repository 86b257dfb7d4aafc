import csv
import subprocess
import sys

from analysis.evaluation.change import measure_cases
from analysis.evaluation.dataset import read_table


def test_change_benchmark_floor(shared_data, tmp_path):
    source, visit, cases = shared_data / "eophtha_ma", tmp_path / "visit", tmp_path / "cases"
    rows = [row for row in read_table(source / "index.csv") if row["visit"] == "E0019457"]
    visit.mkdir()
    for folder in "images", "masks":
        (visit / folder).symlink_to(source / folder)
    with (visit / "index.csv").open("w", newline="") as index:
        csv.writer(index).writerows([rows[0].keys(), *(row.values() for row in rows)])
    subprocess.run([sys.executable, shared_data.parent / "tools" / "change_cases.py", visit, cases], check=True)

    figures = {result.measure: result.estimate.value for result in measure_cases(cases, "default")}
    assert figures["Changes found"] >= 0.7
    assert figures["False changes per unchanged pair"] <= 1
    assert figures["Cases refused"] == 0
