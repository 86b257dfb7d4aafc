"""Which studies may serve as priors."""

from dataclasses import replace

from assessment.record import NotCompared
from assessment.study import Patient, Study


def is_same_patient(first: Patient, second: Patient, site_issuer: str) -> bool:
    """ID and issuer equal, and birth dates not in conflict. An absent issuer is the site's own."""
    first, second = (replace(patient, issuer=patient.issuer or site_issuer) for patient in (first, second))
    return first.is_identified and first.issuer == second.issuer and not first.conflicts_with(second)


def why_no_search(study: Study) -> NotCompared | None:
    if not study.patient.is_identified:
        return "unidentified"
    return None if study.taken_at else "undated"
