"""What a newcomer gets."""

import subprocess
import sys
import zipfile
from pathlib import Path

from kombu.transport import filesystem

from dicom_node.work.broker import EmbeddedTransport

REPOSITORY = Path(__file__).parents[2]
PACKAGES = "analysis", "assessment", "dicom_node", "evaluation", "reports"


def test_the_wheel_holds_the_packages_whole_and_nothing_else(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=REPOSITORY, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    files = (file for package in PACKAGES for file in (REPOSITORY / package).rglob("*.*"))
    assert shipped == {str(file.relative_to(REPOSITORY)) for file in files if "__pycache__" not in file.parts}
    assert any(name.endswith(".onnx") for name in shipped)


def test_the_embedded_broker_still_overrides_the_method_that_kombu_reads_with():
    """It has no public name, and an override of nothing would fail in silence."""
    assert "_get" in vars(filesystem.Channel) and "_get" in vars(EmbeddedTransport.Channel)
