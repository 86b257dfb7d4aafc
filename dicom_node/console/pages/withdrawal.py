"""Withdrawing and reassigning photographs."""

from datetime import date
from typing import get_args

from fastapi import APIRouter, HTTPException, Request, Response

from assessment import Patient
from dicom_node.console.access import Caller, Number, Visitor
from dicom_node.console.pages.reading import refusals
from dicom_node.console.pages.study import accession_number
from dicom_node.console.records import study_or_404
from dicom_node.console.rendering import page, see_other
from dicom_node.reading import withdrawing

router = APIRouter(prefix="/studies/{study_id}")

_LONGEST_VALUE = 64  # as in DICOM


@router.get("/withdraw")
def withdrawal_page(request: Request, caller: Visitor, study_id: Number) -> Response:
    caller.audit_once("viewed", study_id)
    return _form(request, caller, study_id)


@router.post("/revisions/{seen}/withdraw")
def withdraw(request: Request, caller: Visitor, study_id: Number, seen: Number) -> Response:
    with caller.node.ledger.reading() as session:
        ids = [row.id for row in study_or_404(session, study_id).instances]
    fates = {id_: fate for id_ in ids for fate in get_args(withdrawing.Fate) if caller.field(f"fate-{id_}") == fate}
    try:
        patient = _patient(caller) if "patient" in fates.values() else None
        wanted = withdrawing.Request(seen, fates, caller.field("reason"), patient, accession_number(caller))
        with refusals():
            withdrawing.withdraw(caller.node, study_id, wanted, caller.user, caller.address)
    except HTTPException as refusal:
        if refusal.status_code != 422:
            raise
        return _form(request, caller, study_id, refusal.detail)
    return see_other(f"/studies/{study_id}")


def _form(request: Request, caller: Caller, study_id: int, error: str = "") -> Response:
    with caller.node.ledger.reading() as session:
        study = study_or_404(session, study_id)
        photographs = withdrawing.photographs_of(study)
        if not study.revisions:
            raise HTTPException(409, "This study is still being analysed. Withdraw it once it has a result.")
        values = {"study": study, "photographs": photographs, "typed": caller.field, "error": error}
        return page(request, "withdraw.html", 422 if error else 200, **values)


def _patient(caller: Caller) -> Patient:
    family, given, patient_id, issuer = (caller.field(name).strip() for name in ("family", "given", "id", "issuer"))
    name = f"{family}^{given}".rstrip("^")
    for value in name, patient_id, issuer:
        if len(value) > _LONGEST_VALUE or "\\" in value or not value.isprintable():
            raise HTTPException(422, f"A name, ID or issuer has at most {_LONGEST_VALUE} characters, and no backslash.")
    if set(family + given) & set("^="):
        raise HTTPException(422, "A name cannot hold ^ or =.")
    try:
        born = date.fromisoformat(caller.field("born"))
    except ValueError:
        born = None
    if born is None or not date(1880, 1, 1) <= born <= date.today():
        raise HTTPException(422, "Give the right patient's birth date, as year-month-day.")
    sex = caller.field("sex")
    return Patient(patient_id, issuer, name, f"{born:%Y%m%d}", sex if sex in ("M", "F", "O") else "")
