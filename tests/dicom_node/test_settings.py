from pathlib import Path

import pytest

from dicom_node.errors import UserError
from dicom_node.settings import Settings, load_settings

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "retinode.toml").write_bytes(content.encode())
        return load_settings(tmp_path / "retinode.toml")

    return load


def test_by_default_nothing_listens_beyond_loopback(load):
    assert load("").dicom.host == "127.0.0.1"
    with pytest.raises(UserError, match="allowed_callers"):
        load('[dicom]\nhost = "0.0.0.0"')
    assert load('[dicom]\nhost = "0.0.0.0"\nallowed_callers = ["CAMERA "]').dicom.allowed_callers == ["CAMERA"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("datadir = 'x'", "datadir"),
        ("[dicom]\nprot = 1", "dicom.prot: unknown setting"),
        ("[pacs]\nport = 70000", "pacs.port"),
        ("[pacs]\nae_title = 'A TITLE THAT IS TOO LONG'", "pacs.ae_title"),
        ("[dicom]\nquiet_seconds = nan", "dicom.quiet_seconds"),
        ("broker_url = 'localhost:6379'", "broker_url"),
        ("[dicom\n", "line 1"),
    ],
)
def test_a_mistake_is_named(load, content, named):
    with pytest.raises(UserError, match=named):
        load(content)


@pytest.mark.parametrize(
    ("variable", "named"), [("RETINODE_DATADIR", "DATADIR"), ("RETINODE_DICOM__PROT", "dicom.prot")]
)
def test_a_mistyped_variable_is_named(load, monkeypatch, variable, named):
    monkeypatch.setenv(variable, "1")
    with pytest.raises(UserError, match=named):
        load("")


def test_a_variable_overrides_only_its_own_key(load, monkeypatch):
    monkeypatch.setenv("RETINODE_PACS__PORT", "104")
    pacs = load("[pacs]\nport = 4242\nae_title = 'ARCHIVE'").pacs
    assert (pacs.port, pacs.ae_title) == (104, "ARCHIVE")


def test_a_file_from_notepad_with_a_relative_data_folder(load, tmp_path):
    assert load('\ufeffdata_dir = "données"\r\n').data_dir == tmp_path / "données"


def test_the_example_loads_and_the_manual_names_every_key():
    settings = load_settings(REPOSITORY / "deploy" / "retinode.toml")
    manual = (REPOSITORY / "docs" / "configuration.md").read_text()
    for name in Settings.model_fields:
        section = getattr(type(getattr(settings, name)), "model_fields", None)
        for key in [f"{name}.{key}" for key in section] if section else [name]:
            assert f"`{key}`" in manual
