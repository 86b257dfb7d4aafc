"""What must hold once the fault run has settled. Each function yields what does not."""

import base64
import re
from collections import Counter
from collections.abc import Iterator

from pydicom import dcmread
from sqlalchemy import select
from sqlalchemy.orm import Session

from benchmarks.faults.peers import ID_PREFIX, SURNAME, Cameras, Pacs, Ris
from benchmarks.faults.site import Site
from dicom_node.ledger.tables import InstanceRow, StudyRow


def lost_photographs(site: Site, session: Session, cameras: Cameras) -> Iterator[str]:
    settled = select(InstanceRow).where(InstanceRow.state.in_(["examined", "not_colour"]))
    held = {row.uid: row for row in session.scalars(settled)}
    for uid, (study, pixels) in cameras.acknowledged.items():
        if uid not in held or dcmread(site.node.store.original(held[uid].key)).PixelData != pixels:
            yield f"A photograph of {study.accession_number} was acknowledged, but is not held whole and examined"


def wrong_results(session: Session, cameras: Cameras, pacs: Pacs, ris: Ris) -> Iterator[str]:
    rows = session.scalars(select(StudyRow)).all()
    if sorted(row.uid for row in rows) != sorted({study.uid for study, _ in cameras.acknowledged.values()}):
        yield "The ledger's studies are not those that were sent"
    if any(len(set(copies)) > 1 for copies in pacs.copies.values()):
        yield "An object was sent again with other content"
    for row in rows:
        stored = {uid: copies[0] for uid, copies in pacs.copies.items() if copies[0].study_uid == row.uid}
        reports = sorted((item for item in stored.values() if item.modality == "SR"), key=lambda sr: sr.series_number)
        sent = {uid for uid, (study, _) in cameras.acknowledged.items() if study.uid == row.uid}
        kinds = Counter(item.modality for item in stored.values())
        faults = {
            "has objects in the PACS that differ from its revisions'": stored.keys()
            != {document.uid for revision in row.revisions for document in revision.documents},
            "lacks a report or a PDF, or has one twice": not kinds["SR"] == kinds["DOC"] == len(row.revisions),
            "has a revision that repeats the one before": any(
                first.assessment == second.assessment
                for first, second in zip(row.revisions, row.revisions[1:], strict=False)
            ),
            "has no last report that covers its photographs": not reports or not sent <= reports[-1].evidence,
            "ended as failed": any('"failed"' in last.assessment for last in row.revisions[-1:]),
            "has not one message for each revision": len(ris.messages[row.accession_number]) != len(row.revisions),
        }
        yield from (f"Study {row.accession_number} {fault}" for fault, found in faults.items() if found)


def broker_bodies(site: Site) -> list[str]:
    traffic = (site.folder / "broker.txt").read_text()
    return [base64.b64decode(body).decode() for body in re.findall(r'body\\?": \\?"([\w+/=]+)', traffic)]


def leaks(site: Site) -> Iterator[str]:
    places = {
        "the logs": "".join(file.read_text() for file in site.folder.glob("*.log")),
        "the metrics": (site.folder / "metrics.txt").read_text(),
        "the broker's traffic": (site.folder / "broker.txt").read_text(),
        "the broker's message bodies": "".join(broker_bodies(site)),
        "the file names": " ".join(map(str, site.node.store.root.rglob("*"))),
    }
    for place, text in places.items():
        if not text:
            yield f"Nothing was recorded of {place}"
        if SURNAME in text or ID_PREFIX in text:
            yield f"A patient is named in {place}"
