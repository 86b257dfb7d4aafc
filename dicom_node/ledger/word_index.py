"""Finding studies by the beginnings of words: of the name, patient ID, birth date or accession number."""

import re
import unicodedata

from sqlalchemy import ColumnElement, Select, delete, exists, func, select
from sqlalchemy.orm import Session

from assessment import Patient
from dicom_node.ledger.console_tables import SearchTermRow
from dicom_node.ledger.tables import StudyRow

_MOST_WORDS = 6
_LONGEST_WORD = 64
_MOST_TRIED = 2000  # studies that have the rarest word
_GAPS = re.compile(r"[\^=,\s]")


def terms_of(patient: Patient, accession_number: str) -> set[str]:
    """Each whole value and each of its parts, so that "O'Neil-Ray" is found by "oneil" and by "ray"."""
    values = patient.name, patient.id, patient.birth_date, accession_number
    parts = (part for value in values for part in (value, *_GAPS.split(value), *re.split(r"[\W_]", value)))
    return {term for part in parts if (term := _term(part))}


def index(session: Session, study: StudyRow) -> None:
    own, terms = SearchTermRow.study_id == study.id, terms_of(study.patient, study.accession_number)
    if terms != set(session.scalars(select(SearchTermRow.term).where(own))):
        session.execute(delete(SearchTermRow).where(own))
        session.add_all(SearchTermRow(study_id=study.id, term=term) for term in terms)


def matching(session: Session, text: str, most: int) -> tuple[list[int], bool]:
    """Up to `most` studies in which each word of `text` begins some word, exact ones first; and whether more may."""
    words = [term for word in _GAPS.split(text) if (term := _term(word))][:_MOST_WORDS]
    if not words:
        return [], False
    counts = {word: _count(session, word) for word in words}
    rarest, *others = sorted(counts, key=counts.__getitem__)
    tried = _beginning(rarest).subquery()
    query = select(tried.c.study_id).distinct().limit(most + 1)
    for word in others:
        query = query.where(exists().where(SearchTermRow.study_id == tried.c.study_id, _begins(word)))
    found = list(session.scalars(query))
    return found[:most], len(found) > most or counts[rarest] == _MOST_TRIED


def _term(word: str) -> str:
    """Without case, accents or punctuation."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold()).casefold()))
    return letters[:_LONGEST_WORD].encode().hex()


def _begins(term: str) -> ColumnElement[bool]:
    return SearchTermRow.term.between(term, f"{term}ff")  # no UTF-8 holds that byte


def _beginning(term: str) -> Select[int]:
    return select(SearchTermRow.study_id).where(_begins(term)).order_by(SearchTermRow.term).limit(_MOST_TRIED)


def _count(session: Session, term: str) -> int:
    return session.scalar(select(func.count()).select_from(_beginning(term).subquery())) or 0
