"""The configuration: a TOML file, overridden by files of secrets and by RETINODE_SECTION__KEY variables."""

import os
import tomllib
from contextlib import chdir
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    NestedSecretsSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from analysis import MODELS_VARIABLE
from dicom_node.errors import UserError

DEFAULT_FILE = Path("retinode.toml")
_PREFIX = "RETINODE_"


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()


def _existing(path: Path) -> Path:
    if not _absolute(path).is_file():
        raise ValueError(f"there is no file {_absolute(path)}")
    return _absolute(path)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


AETitle = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16, pattern=r"^[ -\[\]-~]+$")
]
File = Annotated[Path, AfterValidator(_existing)]
Folder = Annotated[Path, AfterValidator(_absolute)]
Host = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Months = Annotated[int, Field(ge=1, le=60)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]
Port = Annotated[int, Field(ge=1, le=65535)]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(gt=0, le=1)]
# Credentials have keys of their own, so that an address may be shown.
WebAddress = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^https?://[^\s@?#]+$")]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ServerTls(_Section):
    certificate: File
    private_key: File
    ca: File | None = None


class ClientTls(_Section):
    ca: File | None = None
    certificate: File | None = None
    private_key: File | None = None


class Address(_Section):
    host: Host
    port: Port
    tls: ClientTls | None = None


class Dicom(_Section):
    ae_title: AETitle = "RETINODE"
    host: Host = "127.0.0.1"
    port: Port = 11112
    allowed_callers: list[AETitle] = []
    quiet_seconds: float = Field(default=15, ge=0, le=86_400)
    issuer: Name = ""
    caller_issuers: dict[AETitle, Name] = {}
    caller_addresses: dict[AETitle, Address] = {}
    prefer_lossless: bool = False
    tls: ServerTls | None = None

    @model_validator(mode="after")
    def _name_callers_beyond_loopback(self) -> Self:
        if not self.allowed_callers and not _is_loopback(self.host):
            raise ValueError(f"host {self.host} is not loopback, so allowed_callers must name the cameras' AE titles")
        return self


class Pacs(Address):
    ae_title: AETitle = "PACS"
    host: Host = "127.0.0.1"
    port: Port = 4242
    priors: Literal["get", "move", "dicomweb", "off"] = "get"
    prior_wait_seconds: float = Field(default=40, ge=0, le=86_400)
    results: Literal["dicom", "dicomweb"] = "dicom"
    forward_originals: bool = False
    commitment: bool = False
    dicomweb_url: WebAddress | None = None
    dicomweb_authorization: SecretStr | None = None

    @model_validator(mode="after")
    def _locate_dicomweb(self) -> Self:
        if "dicomweb" in (self.priors, self.results) and not self.dicomweb_url:
            raise ValueError("dicomweb_url is needed to use DICOMweb")
        return self


class Hl7(_Section):
    host: Host
    port: Port = 2575
    sending_application: Name = "RETINODE"
    sending_facility: Name = ""
    receiving_application: Name = ""
    receiving_facility: Name = ""


class Fhir(_Section):
    url: WebAddress
    token: SecretStr | None = None
    patient_system: str = ""
    accession_system: str = ""


class Console(_Section):
    host: Host = "127.0.0.1"
    port: Port = 8080
    tls: ServerTls | None = None
    proxies: list[IPvAnyNetwork] = []
    metrics_token: SecretStr | None = None
    idle_minutes: Positive = 30
    session_hours: Positive = 12
    urgent_minutes: Positive = 60

    @property
    def is_local(self) -> bool:
        """Whether only this machine can reach it."""
        return _is_loopback(self.host) and not self.proxies

    @model_validator(mode="after")
    def _encrypt_beyond_loopback(self) -> Self:
        if not (_is_loopback(self.host) or self.tls or self.proxies):
            raise ValueError(f"host {self.host} is not loopback, so passwords need [console.tls] or console.proxies")
        return self


class Storage(_Section):
    min_free_mb: int | None = Field(default=None, ge=0)
    retention_days: Positive | None = None


class SiteThresholds(_Section):
    """Where the site departs from `assessment.Thresholds`, which the receiver need not load."""

    any_dr: Share | None = None
    referable_dr: Share | None = None
    severe_dr: Share | None = None
    proliferative_dr: Share | None = None
    amd: Share | None = None
    glaucoma: Share | None = None
    other_abnormality: Share | None = None
    macular_exudate: Share | None = None
    vertical_cdr: Share | None = None
    cdr_asymmetry: Share | None = None
    glaucoma_with_cup: Annotated[float, Field(ge=0, le=1)] | None = None
    formation_per_year: Positive | None = None
    routine_recall_months: Months | None = None
    early_recall_months: Months | None = None

    def chosen(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_nested_delimiter="__", extra="forbid", frozen=True)

    data_dir: Folder = Path("~/.local/share/retinode")
    secrets_dir: Folder | None = None
    broker_url: SecretStr | None = None
    database_url: SecretStr | None = None
    workers: int = Field(default=min(os.cpu_count() or 1, 4), ge=1, le=256)
    method: Literal["default", "classic"] = "default"
    site_name: Name = ""
    log_format: Literal["json", "text"] = "json"
    dicom: Dicom = Dicom()
    pacs: Pacs = Pacs()
    hl7: Hl7 | None = None
    fhir: Fhir | None = None
    console: Console = Console()
    storage: Storage = Storage()
    thresholds: SiteThresholds = SiteThresholds()

    @field_validator("broker_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "redis+socket://")):
            raise ValueError("must begin with redis://, rediss:// or redis+socket://")
        return url

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        folder = env_settings().get("secrets_dir") or init_settings().get("secrets_dir")
        secrets = NestedSecretsSettingsSource(
            file_secret_settings, secrets_dir=folder, secrets_dir_missing="error", secrets_prefix=""
        )
        return env_settings, secrets, init_settings


def load_settings(file: Path | None) -> Settings:
    """Read `file`, or `retinode.toml` in the working directory if there is one."""
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read {file} as UTF-8 TOML: {error}") from error
    # pydantic-settings passes over unknown variables, and takes keys such as _env_file as orders.
    variables = [name for name in os.environ if name.upper().startswith(_PREFIX) and name != MODELS_VARIABLE]
    unknown = [name for name in variables if name[len(_PREFIX) :].lower().split("__")[0] not in Settings.model_fields]
    if unknown := unknown + [key for key in values if key not in Settings.model_fields]:
        raise UserError(f"unknown setting: {', '.join(unknown)}")
    try:
        with chdir(file.parent if file else "."):  # where relative paths start
            return Settings(**values)
    except SettingsError as error:
        hint = f": a list or table in a {_PREFIX} variable is written as JSON" if "parsing" in str(error) else ""
        raise UserError(f"{error}{hint}") from None
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()
        )
        raise UserError(f"invalid configuration: {'; '.join(faults)}") from None
