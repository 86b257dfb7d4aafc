"""The result as an HL7 v2.5.1 ORU^R01."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256

import hl7
from pydicom.sr.coding import Code

from assessment import Assessment, Triage
from reports import codes, narrative, observations, wording
from reports.messages.routing import Routing
from reports.observations import Flag, Observation
from reports.revision import ReportStatus, Revision

_Component = str | list[str]
_Field = str | tuple[_Component, ...] | list[str]
"""Plain text, its components, or its repetitions. A list within components holds subcomponents."""

_STATUSES: dict[ReportStatus, str] = {"preliminary": "P", "final": "F", "corrected": "C", "withdrawn": "C"}
_PRIORITIES: dict[Triage, str] = {"urgent": "S", "refer": "A", "review": "A"}  # stat, as soon as possible
_ROUTINE_PRIORITY = "R"
_OPENING = "MSH|^~\\&"
_DELIMITERS = re.compile(r"[|^~\\&]")


def oru(assessment: Assessment, revision: Revision, routing: Routing) -> bytes:
    """The same bytes whenever it is built, so that a receiver knows a resent message."""
    study, status = assessment.study, _STATUSES[revision.status(assessment)]
    patient, priority = study.patient, _PRIORITIES.get(assessment.outcome, _ROUTINE_PRIORITY)
    issued = f"{revision.issued_at:%Y%m%d%H%M%S%z}"
    header: dict[int, _Field] = {
        3: routing.sending_application,
        4: routing.sending_facility,
        5: routing.receiving_application,
        6: routing.receiving_facility,
        7: issued,
        9: ("ORU", "R01", "ORU_R01"),
        10: sha256(revision.uid.encode()).hexdigest()[:20].upper(),
        11: "P",
        12: "2.5.1",
    }
    order: dict[int, _Field] = {
        1: "1",
        3: study.accession_number,
        4: _coded(codes.FUNDUS_PHOTOGRAPHY),
        7: f"{study.taken_at:%Y%m%d%H%M%S}" if study.taken_at else "",
        16: ("", *_name(study.referring_physician)),
        18: study.accession_number,
        22: issued,
        24: "RAD",
        25: status,
        27: ("", "", "", "", "", priority),
        32: (["", assessment.signature.name],) if assessment.signature else "",
    }
    identity: dict[int, _Field] = {
        1: "1",
        3: (patient.id, "", "", patient.issuer),
        5: _name(patient.name) if patient.name.strip("^= ") else ("", "", "", "", "", "", "U"),  # unspecified
        7: patient.birth_date,
        8: patient.sex,
    }
    results = enumerate(_results(assessment, revision), 1)
    body: list[tuple[str, dict[int, _Field]]] = [
        ("PID", identity),
        ("OBR", order),
        ("TQ1", {1: "1", 9: priority}),
        *(("OBX", {1: str(number), **fields, 11: status}) for number, fields in results),
    ]
    message = hl7.parse(f"{_OPENING}|")
    for name, fields in body:
        message.append(message.create_segment([message.create_field([name])]))
        _assign(message, message[-1], fields)
    _assign(message, message[0], header)
    if not str(message).isascii():
        _assign(message, message[0], {18: "UNICODE UTF-8"})
    return str(message).encode()


def _results(assessment: Assessment, revision: Revision) -> Iterator[dict[int, _Field]]:
    """The outcome, the report as text, and then each eye under its own sub-ID."""
    flag = observations.flag(assessment)
    yield _result(Observation(codes.OUTCOME, observations.outcome(assessment)), flag=flag)
    yield {2: "TX", 3: _coded(codes.IMAGING_REPORT), 5: narrative.as_lines(assessment, revision), 8: flag or ""}
    yield {2: "ST", 3: _coded(codes.STUDY_UID), 5: assessment.study.uid}
    for number, reason in enumerate(observations.reasons(assessment), 1):
        yield _result(Observation(codes.REASON, reason), str(number))
    yield from map(_result, observations.of_patient(assessment))
    for eye in assessment.eyes:
        for item in observations.of_eye(assessment, eye):
            # Many systems show the name and not the sub-ID.
            name = item.name._replace(meaning=f"{wording.EYES[eye.eye]}: {item.name.meaning}")
            is_abnormal = item.name == codes.GRADE and eye.grade is not None and eye.grade.dr_grade > 0
            flag = observations.eye_flag(assessment, eye) if is_abnormal else None
            yield _result(replace(item, name=name), eye.eye or "U", flag)


def _result(observation: Observation, sub_id: str = "", flag: Flag | None = None) -> dict[int, _Field]:
    fields: dict[int, _Field] = {3: _coded(observation.name), 4: sub_id, 8: flag or ""}
    if isinstance(observation.value, Code):
        return fields | {2: "CE", 5: _coded(observation.value)}
    return fields | {2: "NM", 5: f"{observation.value:g}", 6: _coded(observation.unit)}


def _coded(code: Code) -> tuple[str, str, str]:
    return code.value, code.meaning, code.scheme_designator


def _name(name: str) -> tuple[str, ...]:
    """DICOM puts the prefix before the suffix, and HL7 after it."""
    written = next((group for group in name.split("=") if group.strip("^ ")), "")
    family, given, middle, prefix, suffix = (*written.split("^", 4), "", "", "", "")[:5]
    return family, given, middle, suffix, prefix


def _assign(message: hl7.Message, segment: hl7.Segment, fields: dict[int, _Field]) -> None:
    for number, field in fields.items():
        for repeat, components in enumerate(_repetitions(field), 1):
            for component, parts in enumerate(components, 1):
                for subcomponent, text in enumerate([parts] if isinstance(parts, str) else parts, 1):
                    if text:
                        segment.assign_field(_escaped(message, text), number, repeat, component, subcomponent)


def _repetitions(field: _Field) -> Sequence[tuple[_Component, ...]]:
    if isinstance(field, list):
        return [(line,) for line in field]
    return [field if isinstance(field, tuple) else (field,)]


def _escaped(message: hl7.Message, text: str) -> str:
    """The library would also turn every character beyond ASCII into hexadecimal that receivers cannot read."""
    if text == '""':  # HL7's order to delete a value
        return "\\X2222\\"
    return _DELIMITERS.sub(lambda found: str(message.escape(found[0])), wording.one_line(text))
