"""Logging that holds no patient's name or ID: our messages give the ledger's numbers only."""

import logging
import threading
import traceback
from typing import Any

from pydicom import config
from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

_INDISCREET = "py.warnings", "pydicom", "pynetdicom", "highdicom", "dicomweb_client", "urllib3", "hl7", "hl7apy"
"""These quote header values, queries and messages."""


class _Discreet(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """Where it happened and its type, but not its message, in which a library may quote a patient."""
        return "".join([*traceback.format_tb(ei[2]), type(ei[1]).__name__])


class _Json(_Discreet, JsonFormatter):
    pass


class _Text(_Discreet):
    def formatMessage(self, record: logging.LogRecord) -> str:
        extras = (f" {name}={value!r}" for name, value in vars(record).items() if name not in RESERVED_ATTRS)
        return super().formatMessage(record) + "".join(extras)


def _log_thread_error(failure: threading.ExceptHookArgs) -> None:
    """As when the disk fills under pynetdicom, in the middle of an object."""
    error = failure.exc_value
    cause = error.strerror if isinstance(error, OSError) else failure.exc_type.__name__
    logging.getLogger(__name__).error("A thread failed: %s", cause, exc_info=error)


def configure_logging(level: int = logging.INFO, json: bool = False) -> None:
    handler, layout = logging.StreamHandler(), "%(asctime)s %(levelname)s [%(process)d] %(message)s"
    names, iso = {"asctime": "time", "levelname": "level"}, "%Y-%m-%dT%H:%M:%S%z"
    handler.setFormatter(_Json(layout, iso, rename_fields=names) if json else _Text(layout))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("dicom_node").setLevel(level)
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_error
    for library in _INDISCREET:
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    config.settings.reading_validation_mode = config.settings.writing_validation_mode = config.IGNORE
