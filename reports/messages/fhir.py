"""The result as a FHIR R4 transaction: a DiagnosticReport, an Observation of the outcome, and one for each eye.

Each has the same ID in every revision, so a later one replaces it and none is left stale.
"""

import re
from base64 import b64encode
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote
from uuid import NAMESPACE_OID, uuid5

from fhir.resources.R4B.bundle import Bundle  # R4B leaves these resources as R4 has them
from pydicom.sr.coding import Code

from assessment import Assessment, Patient, Study, derived_uid
from reports import codes, narrative, observations, product, wording
from reports.messages.routing import Systems
from reports.observations import Flag, Observation
from reports.revision import ReportStatus, Revision

_Json = dict[str, Any]

_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem"
_SYSTEMS = {
    "SCT": "http://snomed.info/sct",
    "LN": "http://loinc.org",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "UCUM": "http://unitsofmeasure.org",
    codes.PRIVATE_SCHEME: f"urn:oid:{derived_uid(codes.PRIVATE_SCHEME)}",
}
_STATUSES: dict[ReportStatus, str] = {
    "preliminary": "preliminary",
    "final": "final",
    "corrected": "corrected",
    "withdrawn": "entered-in-error",
}


def bundle(assessment: Assessment, revision: Revision, pdf: bytes | None, systems: Systems) -> bytes:
    """The same bytes whenever it is built."""
    study, signer = assessment.study, assessment.signature.name if assessment.signature else ""
    shared = {
        "status": _STATUSES[revision.status(assessment)],
        "subject": _subject(study.patient, systems),
        "effectiveDateTime": study.taken_at and wording.day(study.taken_at),  # a time would need the camera's zone
        "issued": revision.issued_at.isoformat(timespec="seconds"),
        "performer": [{"display": signer or product.NAME}],
    }
    reasons = (Observation(codes.REASON, reason) for reason in observations.reasons(assessment))
    results = {
        "outcome": _observation(
            Observation(codes.OUTCOME, observations.outcome(assessment)),
            observations.flag(assessment),
            [*reasons, *observations.of_patient(assessment)],
        )
    }
    for eye in assessment.eyes[:2]:  # an undetermined eye is in the text alone
        status, *components = observations.of_eye(assessment, eye)
        summary = Observation(codes.EYE_SUMMARIES[eye.eye], status.value)
        site = _concept(codes.EYE) | {"text": wording.EYES[eye.eye]}
        flag = observations.eye_flag(assessment, eye)
        results[str(eye.eye)] = _observation(summary, flag, components) | {"bodySite": site}
    entries = [_entry(study, name, shared | result) for name, result in results.items()]
    accession = {"type": _term("v2-0203", "ACSN"), "system": systems.accession, "value": study.accession_number}
    report = {
        "resourceType": "DiagnosticReport",
        "identifier": [accession if study.accession_number else None],
        "basedOn": [{"type": "ServiceRequest", "identifier": accession} if study.accession_number else None],
        "category": [_term("v2-0074", "RAD")],
        "code": _concept(codes.IMAGING_REPORT) | {"text": wording.TITLE},
        "resultsInterpreter": [{"display": signer}],
        "imagingStudy": [{"identifier": {"system": "urn:dicom:uid", "value": f"urn:oid:{study.uid}"}}],
        "result": [{"reference": entry["request"]["url"]} for entry in entries],
        "conclusion": "\n".join(narrative.as_lines(assessment, revision)),
        "conclusionCode": [_concept(observations.outcome(assessment))],
        "presentedForm": [pdf and {"contentType": "application/pdf", "data": b64encode(pdf).decode()}],
    }
    entries.append(_entry(study, "report", shared | report))
    transaction = _pruned({"resourceType": "Bundle", "type": "transaction", "entry": entries})
    return str(Bundle.model_validate(transaction).model_dump_json()).encode()


def _entry(study: Study, name: str, resource: _Json) -> _Json:
    # The patient's ID is a part because cameras do give two patients one study UID.
    key = uuid5(NAMESPACE_OID, derived_uid(study.uid, study.patient.id, name))
    return {
        "fullUrl": key.urn,
        "resource": resource | {"id": str(key)},
        "request": {"method": "PUT", "url": f"{resource['resourceType']}/{key}"},
    }


def _subject(patient: Patient, systems: Systems) -> _Json:
    """With the site's system, the server must find exactly one such patient, or refuse the whole transaction."""
    subject: _Json = {"type": "Patient", "display": wording.person(patient.name)}
    if not patient.is_identified:
        return subject
    system = systems.patient if patient.issuer in ("", systems.issuer) else ""
    subject["identifier"] = {"system": system, "value": patient.id, "assigner": {"display": patient.issuer}}
    if system:
        token = "|".join(re.sub(r"[\\|,$]", r"\\\g<0>", part) for part in (system, patient.id))
        subject["reference"] = f"Patient?identifier={quote(token, safe='')}"
    return subject


def _observation(observation: Observation, flag: Flag | None, components: Iterable[Observation]) -> _Json:
    return {
        "resourceType": "Observation",
        "category": [_term("observation-category", "imaging")],
        **_measured(observation),
        "interpretation": [flag and _term("v3-ObservationInterpretation", flag)],
        "note": [{"text": wording.DISCLAIMER}],
        "component": list(map(_measured, components)),
    }


def _measured(observation: Observation) -> _Json:
    code, value, unit = _concept(observation.name), observation.value, observation.unit
    if isinstance(value, Code):
        return {"code": code, "valueCodeableConcept": _concept(value)}
    quantity = {"value": value, "unit": unit.meaning, "system": _SYSTEMS["UCUM"], "code": unit.value}
    return {"code": code, "valueQuantity": quantity}


def _concept(code: Code) -> _Json:
    return {"coding": [{"system": _SYSTEMS[code.scheme_designator], "code": code.value, "display": code.meaning}]}


def _term(system: str, code: str) -> _Json:
    return {"coding": [{"system": f"{_TERMINOLOGY}/{system}", "code": code}]}


def _pruned(value: Any) -> Any:
    """FHIR forbids blank strings, and empty lists and objects."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict):
        return {key: item for key, whole in value.items() if (item := _pruned(whole)) or item == 0}
    return list(filter(None, map(_pruned, value))) if isinstance(value, list) else value
