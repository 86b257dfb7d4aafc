"""The conformance statement and the deployment files, held to what the node does."""

import re
import shutil
import subprocess
from pathlib import Path

from pydicom import uid
from pynetdicom import AE, build_context

from dicom_node.commands.check import RESULT_CLASSES
from dicom_node.intake import commitment, receiver
from dicom_node.intake.header import PHOTOGRAPH_CLASSES
from dicom_node.intake.negotiation import COMMITMENT
from dicom_node.pacs import dimse
from dicom_node.settings import load_settings
from tests.support.visits import small, study

REPOSITORY = Path(__file__).parents[2]
SECTIONS = dict(part.split("\n", 1) for part in (REPOSITORY / "docs" / "conformance.md").read_text().split("\n## "))


def uids(section):
    return set(re.findall(r"1\.2\.840[.\d]+\d", SECTIONS[section]))


def codes(section):
    return {int(code, 16) for code in re.findall(r"^\| `(\w{4})`", SECTIONS[section], re.MULTILINE)}


def test_the_receiver_accepts_what_is_stated(clinic):
    offers = [build_context(uid.VLPhotographicImageStorage, syntax) for syntax in uid.AllTransferSyntaxes]
    association = AE().associate("127.0.0.1", clinic.port, offers)
    association.release()
    assert {context.transfer_syntax[0] for context in association.accepted_contexts} == uids("Transfer syntaxes")
    assert f"| {association.acceptor.maximum_length:,} bytes" in SECTIONS["Associations"]
    assert f"| {clinic.receiver.maximum_associations} |" in SECTIONS["Associations"]
    assert (uids("Analysed"), uids("Storage commitment")) == (PHOTOGRAPH_CLASSES, {COMMITMENT})
    assert codes("Storage statuses") == {receiver.SUCCESS, receiver.OUT_OF_RESOURCES, receiver.CANNOT_UNDERSTAND}
    reasons = commitment._PROCESSING_FAILURE, commitment._NO_SUCH_OBJECT, commitment._WRONG_CLASS
    assert codes("Storage commitment") == set(reasons)


def test_the_node_sends_and_asks_what_is_stated(open_clinic, archive):
    archive.stored.append(small(study("20240101")))
    open_clinic(pacs={"priors": "get"}).screen(small(study()))
    assert {item.SOPClassUID for item in archive.stored[1:]} == uids("Sent") == set(RESULT_CLASSES)
    assert uids("Queries") == {dimse.FIND, dimse.MOVE, dimse.GET}
    rows = re.findall(r"^\| ([A-Z]+) \| (.*) \| (.*) \|$", SECTIONS["Queries"], re.MULTILINE)
    stated = {level: {"QueryRetrieveLevel", *matched.split(", "), *asked.split(", ")} for level, matched, asked in rows}
    assert {query.QueryRetrieveLevel: set(query.dir()) for query in archive.queries} == stated


def test_the_containers_configuration_loads(tmp_path):
    (tmp_path / "tls").mkdir()
    for name in "console.crt", "console.key":
        (tmp_path / "tls" / name).touch()
    assert load_settings(shutil.copy(REPOSITORY / "deploy" / "compose.toml", tmp_path / "compose.toml")).console.tls


def test_systemd_accepts_the_units(tmp_path, programs):
    programs("systemd-analyze")
    for unit in (REPOSITORY / "deploy").glob("retinode*.[st][ei]*"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/retinode/bin/retinode", "/bin/true"))
    run = subprocess.run(["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (run.returncode, "retinode" in run.stderr, len(list(tmp_path.iterdir()))) == (0, False, 3), run.stderr
