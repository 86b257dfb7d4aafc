from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest

from assessment.thresholds import Thresholds
from dicom_node.errors import UserError
from dicom_node.settings import Settings, SiteThresholds, load_settings

REPOSITORY = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "retinode.toml").write_bytes(content.encode())
        return load_settings(tmp_path / "retinode.toml")

    return load


def test_by_default_nothing_listens_beyond_loopback(load):
    assert load("").dicom.host == load("").console.host == "127.0.0.1"
    with pytest.raises(UserError, match="console.tls"):
        load('[console]\nhost = "0.0.0.0"')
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
        ("[pacs]\npriors = 'dicomweb'", "dicomweb_url"),
        ("[pacs.tls]\nca = 'absent.pem'", "pacs.tls.ca: there is no file"),
        ("[fhir]\nurl = 'https://user:password@host/fhir'", "fhir.url"),
        ("[thresholds]\nreferable_dr = 50", "thresholds.referable_dr"),
        ("secrets_dir = 'absent'", "absent"),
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


def test_secrets_come_from_files_and_are_never_shown(load, tmp_path):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / "broker_url").write_text("redis://:hunter2@127.0.0.1\n")
    (tmp_path / "secrets" / "fhir__token").write_text("hunter3\n")
    settings = load("secrets_dir = 'secrets'\n[fhir]\nurl = 'https://127.0.0.1/fhir'")
    assert settings.broker_url.get_secret_value() == "redis://:hunter2@127.0.0.1"
    assert settings.fhir.token.get_secret_value() == "hunter3"
    assert "hunter" not in repr(settings)


def test_a_site_can_set_every_threshold():
    assert list(SiteThresholds.model_fields) == [field.name for field in fields(Thresholds)]


def keys_of(section, prefix=""):
    for name, field in section.model_fields.items():
        kinds = get_args(field.annotation) or [field.annotation]
        if hasattr(kinds[0], "model_fields"):
            yield from keys_of(kinds[0], f"{prefix}{name}.")
        else:
            yield prefix + name


def test_the_example_loads_and_the_manual_names_every_key():
    load_settings(REPOSITORY / "deploy" / "retinode.toml")
    manual = (REPOSITORY / "docs" / "configuration.md").read_text()
    assert not [key for key in keys_of(Settings) if f"`{key}`" not in manual]
