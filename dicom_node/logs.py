"""Logging that holds no patient's name or ID: our messages give the ledger's numbers only."""

import logging

from pydicom import config


def configure_logging(level: int = logging.INFO) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s [%(process)d] %(message)s")
    logging.getLogger("dicom_node").setLevel(level)
    # These quote the header values that they dislike, in warnings and in their logs.
    logging.captureWarnings(True)
    for library in "py.warnings", "pydicom", "pynetdicom", "highdicom":
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    config.settings.reading_validation_mode = config.settings.writing_validation_mode = config.IGNORE
