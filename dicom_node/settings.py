"""The configuration: a TOML file, overridden by RETINODE_SECTION__KEY variables."""

import os
import tomllib
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from dicom_node.errors import UserError

DEFAULT_FILE = Path("retinode.toml")
_PREFIX = "RETINODE_"

AETitle = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=16, pattern=r"^[ -\[\]-~]+$")
]
Host = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Issuer = Annotated[str, StringConstraints(strip_whitespace=True, max_length=64)]
Port = Annotated[int, Field(ge=1, le=65535)]


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Dicom(_Section):
    ae_title: AETitle = "RETINODE"
    host: Host = "127.0.0.1"
    port: Port = 11112
    allowed_callers: list[AETitle] = []
    quiet_seconds: float = Field(default=15, ge=0, le=86_400)
    issuer: Issuer = ""
    caller_issuers: dict[AETitle, Issuer] = {}
    prefer_lossless: bool = False

    @model_validator(mode="after")
    def _name_callers_beyond_loopback(self) -> Self:
        if not self.allowed_callers and not _is_loopback(self.host):
            raise ValueError(f"host {self.host} is not loopback, so allowed_callers must name the cameras' AE titles")
        return self


class Peer(_Section):
    ae_title: AETitle = "PACS"
    host: Host = "127.0.0.1"
    port: Port = 4242


class Console(_Section):
    port: Port = 8080


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_nested_delimiter="__", extra="forbid", frozen=True)

    data_dir: Path = Path("~/.local/share/retinode")
    broker_url: SecretStr | None = None
    database_url: SecretStr | None = None
    workers: int = Field(default=min(os.cpu_count() or 1, 4), ge=1, le=256)
    method: Literal["default", "classic"] = "default"
    dicom: Dicom = Dicom()
    pacs: Peer = Peer()
    console: Console = Console()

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
        return env_settings, init_settings


def load_settings(file: Path | None) -> Settings:
    """Read `file`, or `retinode.toml` in the working directory if there is one."""
    if file is None and DEFAULT_FILE.exists():
        file = DEFAULT_FILE
    try:
        values = tomllib.loads(file.read_text("utf-8-sig")) if file else {}
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read {file} as UTF-8 TOML: {error}") from error
    # pydantic-settings passes over unknown variables, and takes keys such as _env_file as orders.
    variables = [name for name in os.environ if name.upper().startswith(_PREFIX)]
    unknown = [name for name in variables if name[len(_PREFIX) :].lower().split("__")[0] not in Settings.model_fields]
    if unknown := unknown + [key for key in values if key not in Settings.model_fields]:
        raise UserError(f"unknown setting: {', '.join(unknown)}")
    try:
        settings = Settings(**values)
    except SettingsError as error:
        raise UserError(f"{error}: a list or table in a {_PREFIX} variable is written as JSON") from error
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, fault['loc']))}: "
            + ("unknown setting" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, "))
            for fault in error.errors()
        )
        raise UserError(f"invalid configuration: {'; '.join(faults)}") from None
    beside = file.parent if file else Path()
    return settings.model_copy(update={"data_dir": (beside / settings.data_dir.expanduser()).resolve()})
