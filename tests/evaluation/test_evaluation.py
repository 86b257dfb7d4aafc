import cv2
import numpy as np
import pytest
import skimage.data

from evaluation import froc
from evaluation.dataset import read_samples
from evaluation.intervals import proportion
from evaluation.lesions import average_precision
from evaluation.roc import area_under_roc
from evaluation.run import evaluate
from evaluation.staple import staple


def test_one_detection_finds_one_lesion_and_a_second_hit_is_no_false_alarm():
    marks = froc.judge([(0, 0), (1, 0), (50, 50)], [0.9, 0.6, 0.7], [(0, 1), (20, 20)], radius=3)
    assert (marks.found.tolist(), marks.false.tolist()) == ([0.9, -np.inf], [0.7])
    assert froc.judge([(0, 0)], [0.9], [(0, 1), (2, 0)], radius=3).found.tolist() == [0.9, -np.inf]


def test_sensitivity_is_read_at_the_false_alarm_rate():
    marks = [froc.Marks(np.array([0.9, 0.5, -np.inf, 0.2]), np.array([0.7, 0.3]))]
    assert [froc.sensitivity_at(marks, [rate]) for rate in (0.5, 1, 2, 100)] == [0.25, 0.5, 0.75, 0.75]


def test_average_precision_and_auc_match_worked_examples():
    counts = np.zeros((2, 256))
    counts[1, 200] = counts[0, 150] = counts[1, 100] = counts[0, 0] = 1
    assert average_precision([counts]) == pytest.approx((1 + 2 / 3) / 2)
    assert area_under_roc([(True, 0.9), (False, 0.5), (True, 0.5), (False, 0.1)]) == pytest.approx(3.5 / 4)


def test_a_perfect_score_on_few_cases_keeps_a_wide_interval():
    assert proportion([True] * 10).low == pytest.approx(0.722, abs=0.001)


def test_staple_trusts_careful_graders_where_a_majority_vote_cannot():
    rng = np.random.default_rng(0)
    truth = rng.random((200, 200)) < 0.2
    graders = [truth ^ (rng.random(truth.shape) < error) for error in (0.01, 0.01, 0.35, 0.35, 0.35)]
    majority = np.sum(graders, axis=0) >= 3
    assert (staple(graders) != truth).mean() < 0.012 < 0.04 < (majority != truth).mean()


@pytest.fixture
def site(tmp_path):
    folder = tmp_path / "clinic"
    folder.mkdir()
    cv2.imwrite(str(folder / "<a>.png"), cv2.resize(skimage.data.retina(), (700, 700))[..., ::-1])
    for grader, radius in ("one", 48), ("two", 52), ("three", 56):
        cv2.imwrite(
            str(folder / f"{grader}.png"), cv2.circle(np.zeros((700, 700), np.uint8), (112, 318), radius, 1, -1)
        )
    return folder


def test_a_sites_own_folder_gives_a_table_and_a_gallery(site, tmp_path):
    index = "\ufeffImage, Eye ,mask_disc,dr_grade\r\n\r\n<a>.png,r,one.png | two.png | three.png,0\r\n,,,\r\n"
    (site / "index.csv").write_text(index, encoding="utf-8", newline="")
    table = evaluate(site, tmp_path / "out", ["default", "classic"])
    default = {
        cells[2].strip(): float(cells[3].split()[0]) for line in table.splitlines()[2:] if (cells := line.split("|"))
    }
    assert default["Eye correct"] == 0  # it is a left eye
    assert default["Dice of disc"] > 0.75
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;a&gt;.png" in page
    assert "<a>" not in page
    assert list((tmp_path / "out" / "pictures").glob("*.jpg"))


def test_headings_in_words_and_whole_numbers_with_a_point_are_understood(site):
    (site / "index.csv").write_text("Image,DR Grade\n<a>.png,2.0\n")
    assert read_samples(site)[0].choice("dr_grade", *"01234") == "2"


def test_graders_who_found_nothing_count(site):
    (site / "index.csv").write_text("image,mask_ma\n<a>.png,one.png|one.png|-\n<a>.png,one.png|-|-\n")
    assert [sample.mask("mask_ma").any() for sample in read_samples(site)] == [True, False]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("image;eye\n<a>.png;L\n", "commas between columns"),
        ("image\nabsent.png\n", "'absent.png' is missing"),
        ("image,eye\n<a>.png,both\n", "eye is 'both'"),
        ("image,vcdr\n<a>.png,0,4\n", "more cells than columns"),
        ("image,vcdr\n<a>.png,n/a\n", "vcdr is 'n/a'"),
        ("image,split\n<a>.png,train\n", "no photograph in the test split"),
    ],
)
def test_a_faulty_index_is_named(site, tmp_path, index, message):
    (site / "index.csv").write_text(index)
    with pytest.raises(ValueError, match=message):
        evaluate(site, tmp_path / "out", ["default"])
