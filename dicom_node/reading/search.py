"""Finding studies by the beginnings of words: of the name, patient ID, birth date or accession number."""

import re
import unicodedata

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from dicom_node.ledger.console_tables import SearchTermRow
from dicom_node.ledger.tables import StudyRow
from reports.study import Patient

_MOST_WORDS = 6
_LONGEST_WORD = 64
_COMMON = 300  # studies; past it, one word is as poor a start as another


def terms_of(patient: Patient, accession_number: str) -> set[str]:
    """Each whole value and each of its parts, so that "O'Neil-Ray" is found by "oneil" and by "ray"."""
    values = *re.split(r"[\^=\s]", patient.name), patient.id, patient.birth_date, accession_number
    parts = (part for value in values for part in (value, *re.split(r"[\W_]", value)))
    return {term for part in parts if (term := _term(part))}


def index(session: Session, study: StudyRow) -> None:
    own, terms = SearchTermRow.study_id == study.id, terms_of(study.patient, study.accession_number)
    if terms != set(session.scalars(select(SearchTermRow.term).where(own))):
        session.execute(delete(SearchTermRow).where(own))
        session.add_all(SearchTermRow(study_id=study.id, term=term) for term in terms)


def matching(session: Session, text: str, most: int) -> list[int]:
    """Studies in which every word of `text` begins some word: at most `most`, exact matches first."""
    words = [term for word in re.split(r"[\^=,\s]", text) if (term := _term(word))][:_MOST_WORDS]
    if not words:
        return []
    rarest, *others = sorted(words, key=lambda word: _count(session, word)) if words[1:] else words
    query = select(SearchTermRow.study_id).where(_begins(SearchTermRow, rarest))
    for word in others:
        other = aliased(SearchTermRow)
        query = query.where(exists().where(other.study_id == SearchTermRow.study_id, _begins(other, word)))
    found: dict[int, None] = {}
    with session.scalars(query.order_by(SearchTermRow.term).execution_options(yield_per=most)) as studies:
        for study_id in studies:
            found[study_id] = None
            if len(found) == most:
                break
    return list(found)


def _term(word: str) -> str:
    """Without case, accents or punctuation."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.casefold()).casefold()))
    return letters[:_LONGEST_WORD].encode().hex()


def _begins(row: type[SearchTermRow], term: str) -> ColumnElement[bool]:
    return row.term.between(term, f"{term}ff")  # no UTF-8 holds that byte


def _count(session: Session, term: str) -> int:
    some = select(SearchTermRow.term).where(_begins(SearchTermRow, term)).limit(_COMMON)
    return session.scalar(select(func.count()).select_from(some.subquery())) or 0
