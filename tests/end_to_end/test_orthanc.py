import sys
from pathlib import Path

from tests.support.hospital import DICOMWEB_PLUGIN, open_hospital


def test_priors_commitment_and_retention_against_orthanc(isolation, programs, require, tmp_path):
    programs("Orthanc", "echoscu")
    require(DICOMWEB_PLUGIN.exists(), "not installed: orthanc-dicomweb")
    pytest = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path / 'cases'}"]
    with open_hospital(tmp_path, Plugins=[str(DICOMWEB_PLUGIN)]) as hospital:
        run = hospital.run(*pytest, Path(__file__).with_name("orthanc_cases.py"), check=False)
    assert run.returncode == 0, run.stdout.decode()
