"""Each recipe runs for two steps on a few photographs, and writes what the product loads."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from analysis.manifest import MANIFEST, MODELS_VARIABLE, SHIPPED, read_manifest

STEPS = "--steps", "2", "--draws", "1"
RECIPES = {
    "vessels": ("1", ["drive"], STEPS),
    "layout": ("1", ["idrid_grading"], STEPS),
    "disc": ("1", ["drishti_gs"], STEPS),
    "quality": ("2", ["deepdrid"], STEPS),
    "lesions": ("1", ["idrid_lesions", "deepdrid"], (*STEPS, "--start", SHIPPED / "lesions.onnx")),
    "signs": ("1", ["drishti_gs"], STEPS),
    "thresholds": ("1", ["eophtha_ma", "deepdrid"], ()),
    "graders": ("4", ["idrid_grading"], ()),
    "change": ("1", ["idrid_lesions", "ridb"], STEPS),
    "change_threshold": ("1", ["deepdrid"], ()),
    "classic": ("3", ["idrid_lesions", "ridb"], ()),
    "classic_disc": ("4", ["drishti_gs"], ()),
    "classic_grading": ("6", ["odir"], ()),
}


@pytest.fixture
def train(require, shared_data, tmp_path):
    require(find_spec("torch"), "the training extra is not installed: run make trainable")
    models = shutil.copytree(SHIPPED, tmp_path / "models")

    def run(recipe, *options, models=models):
        command = [sys.executable, "-m", f"training.{recipe}", shared_data, "--run", tmp_path / "run", *options]
        environment = os.environ | {MODELS_VARIABLE: str(models)}
        return subprocess.run(command, cwd=Path(__file__).parents[1], env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_runs_and_records_itself(train, tmp_path, recipe):
    most, sets, options = RECIPES[recipe]
    done = train(recipe, "--most", most, "--seed", "7", "--sets", *sets, *options)
    assert done.returncode == 0, done.stderr
    card = read_manifest(tmp_path / "models" / MANIFEST.name)[recipe]
    assert (sorted(card.sets), card.seed) == (sorted(sets), 7)
    assert card.thresholds.keys() == read_manifest()[recipe].thresholds.keys()
    if options:
        assert "validation loss" in done.stdout
        assert (tmp_path / "models" / f"{recipe}.onnx").read_bytes() != (SHIPPED / f"{recipe}.onnx").read_bytes()


def test_every_shipped_card_has_a_recipe_in_make_models():
    makefile = (Path(__file__).parents[1] / "Makefile").read_text()
    assert read_manifest().keys() == RECIPES.keys()
    assert all(f"$(call train,{recipe})" in makefile for recipe in RECIPES)


def test_a_finished_run_is_not_exported_as_if_from_other_sets(train):
    assert train("vessels", "--most", "1", "--sets", "drive", *STEPS).returncode == 0
    assert "holds a run with other sets" in train("vessels", "--most", "1", "--sets", "hrf", *STEPS).stderr


def test_leaving_a_camera_out_never_replaces_a_shipped_model(train):
    refused = train("graders", "--leave-out", "deepdrid", models=SHIPPED)
    assert refused.returncode == 2 and "must not replace a shipped model" in refused.stderr
