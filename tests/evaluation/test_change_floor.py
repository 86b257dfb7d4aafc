from evaluation.change import measure_cases
from evaluation.dataset import read_samples
from training.change_cases import write_cases


def test_change_benchmark_floor(shared_data, tmp_path):
    visit = [sample for sample in read_samples(shared_data / "eophtha_ma") if sample.row["visit"] == "E0019457"]
    assert write_cases(visit, tmp_path) > 0

    figures = {result.measure: result.estimate.value for result in measure_cases(tmp_path, "default")}
    assert figures["Changes found"] >= 0.7
    assert figures["False changes per unchanged pair"] <= 1
    assert figures["Cases refused"] == 0
