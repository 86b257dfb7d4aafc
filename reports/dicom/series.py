"""What every result object says of its series and maker."""

from typing import Any

from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem

from assessment import Assessment, derived_uid
from reports import product, wording
from reports.codes import PRIVATE_SCHEME
from reports.revision import Revision

_FIRST_SERIES_NUMBER = 9000  # after the camera's own
_SERIES_ORDER = "DOC", "OT", "KO", "SR", "SEG", "rejection"  # what every viewer can show comes first


def series(assessment: Assessment, revision: Revision, kind: str) -> dict[str, Any]:
    """highdicom's arguments for one of a revision's series."""
    return described_series(revision, kind, f"{revision.status(assessment)}: {wording.headline(assessment)}")


def described_series(revision: Revision, kind: str, description: str) -> dict[str, Any]:
    return {
        "series_instance_uid": derived_uid(revision.uid, kind),
        "series_number": _FIRST_SERIES_NUMBER + 10 * revision.number + _SERIES_ORDER.index(kind),
        "series_description": f"{product.NAME} rev {revision.number} {description}"[:64],
        "manufacturer": product.NAME,
        "manufacturer_model_name": product.NAME,
        "software_versions": product.VERSION,
        "device_serial_number": "1",
        "coding_schemes": [
            CodingSchemeIdentificationItem(PRIVATE_SCHEME, name="Retinode terms", responsible_organization="Retinode")
        ],
    }


def device_observer() -> sr.ObserverContext:
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid(product.NAME), product.NAME)
    return sr.ObserverContext(sr.CodedConcept("121007", "DCM", "Device"), device)
