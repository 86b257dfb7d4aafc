"""What a site must tell its messages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Routing:
    """HL7's MSH-3 to MSH-6."""

    sending_application: str = "RETINODE"
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""


@dataclass(frozen=True)
class Systems:
    """The URIs by which a FHIR server knows the site's identifiers."""

    patient: str = ""
    accession: str = ""
    issuer: str = ""
    """The DICOM issuer whose IDs `patient` names. An ID that states no issuer is the site's too."""
