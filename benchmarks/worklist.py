"""The worklist's time with 100,000 simulated studies against its time with 1,000: `python -m benchmarks.worklist`.

Each request goes through the whole application, from the session check to the rendered page.
"""

import random
import tempfile
import time
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from pathlib import Path
from statistics import median

from fastapi.testclient import TestClient
from sqlalchemy import insert

from assessment.study import Patient, Study
from assessment.triage import TABLE
from dicom_node.console import accounts, logins
from dicom_node.console.access import SESSION_COOKIE
from dicom_node.console.app import create_app
from dicom_node.ledger import word_index
from dicom_node.ledger.console_tables import SearchTermRow, WorklistRow
from dicom_node.ledger.tables import StudyRow
from dicom_node.node import Node
from dicom_node.reading import listing
from dicom_node.settings import Settings

SIZES = 1_000, 100_000
ROUNDS = 15
_BEGAN, _SPAN = datetime(2020, 1, 1).timestamp(), 5 * 365 * 86_400
_SHARES = 3, 15, 5, 8, 4, 65  # of each outcome, in the order of the table
_FAMILIES = ["Smith", "Jones", "Patel", "Garcia", *(f"Family{number}" for number in range(5000))]
_GIVEN = ["Maria", "John", "Wei", *(f"Given{number}" for number in range(500))]


def fill(node: Node, count: int) -> None:
    """Five years of studies. Half are unread, and one patient in nine has the commonest family name."""
    rng, studies, entries, terms = random.Random(0), [], [], []
    families, given = (
        rng.choices(names, [1 / rank for rank in range(1, len(names) + 1)], k=count) for names in (_FAMILIES, _GIVEN)
    )
    for number, urgency in enumerate(rng.choices(range(len(TABLE)), _SHARES, k=count), 1):
        born = f"{rng.randint(1935, 2000)}{rng.randint(1, 12):02}{rng.randint(1, 28):02}"
        patient = Patient(f"P{number:07}", name=f"{families[number - 1]}^{given[number - 1]}", birth_date=born)
        header = Study(f"2.25.{number}", patient, accession_number=f"A{number:07}")
        common = {"id": number, "received_at": _BEGAN + _SPAN * number / count}
        unread, undelivered, new = rng.random() < 0.5, rng.random() < 0.05, rng.random() < 0.1
        studies.append(common | {"uid": header.uid, "patient_id": patient.id, "issuer": "", "header": header})
        entries.append(
            common
            | {"urgency": urgency, "rank": 2 * urgency + (not new), "headline": list(TABLE)[urgency], "reasons": ""}
            | {"revision": 1, "status": "preliminary" if unread else "final", "new_lesions": int(new), "signer": ""}
            | {"unread": unread, "signed": not unread, "failed": False, "check_identity": False}
            | {"undelivered": undelivered, "troubled": undelivered, "held": rng.random() < 0.05}
        )
        terms += [{"study_id": number, "term": term} for term in word_index.terms_of(patient, header.accession_number)]
    with node.ledger.writing() as session:
        for table, rows in (StudyRow, studies), (WorklistRow, entries), (SearchTermRow, terms):
            session.connection().execute(insert(table), rows)


def requests(node: Node) -> dict[str, Callable[[], str]]:
    """What a reader asks for, each giving its page."""
    with node.ledger.writing() as session:
        user = accounts.add(session, "reader", "Reader", ["reader"], "no password")
    token = logins.start(node, user, "")
    client, login = TestClient(create_app(node), cookies={SESSION_COOKIE: token}), logins.find(node, token)
    assert login
    csrf, middle = login.csrf_token, _BEGAN + _SPAN / 2

    def get(query: str) -> str:
        return str(client.get(f"/?{query}").raise_for_status().text)

    def find(text: str) -> str:
        return str(client.post("/search", data={"text": text, "csrf": csrf}).raise_for_status().text)

    def after(outcome: int) -> str:
        return "&".join(f"after={key}" for key in (outcome, 2 * outcome + 1, middle, 0))

    lists = {
        "To read": "",
        "To read, a page deep in the list": after(5),
        "To read, refer only": "outcome=refer",
        "To read, routine only, a deep page": f"outcome=routine&{after(5)}",
        "Needs attention": "list=troubled",
        "Held messages": "list=held",
        "Signed, refer only": "list=signed&outcome=refer",
        "All, a deep page": f"list=all&{after(0)}",
        "All, routine in one year": f"list=all&outcome=routine&since={date(2021, 1, 1)}&until={date(2021, 12, 31)}",
    }
    searches = {
        "Search: a patient ID": "P0000777",
        "Search: an accession number": "a0000777",
        "Search: the commonest family name": "smith",
        "Search: the two commonest names": "smith maria",
        "Search: one letter": "f",
        "Search: a common name and a birth date": "smith 1961-03-04",
        "Search: two common names that no one has": "smith jones",
        "Search: no match": "zzz",
    }
    return {name: partial(get, query) for name, query in lists.items()} | {
        name: partial(find, text) for name, text in searches.items()
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        nodes = [Node.open(Settings(data_dir=Path(folder, str(size)))) for size in SIZES]
        for node, size in zip(nodes, SIZES, strict=True):
            node.prepare()
            fill(node, size)
        small, large = map(requests, nodes)
        print(f"Median CPU ms of {ROUNDS} alternating requests, and rows shown of at most {listing.PAGE}")
        for name in small:
            times: tuple[list[float], list[float]] = [], []
            rows = [asked[name]().count('class="row"') for asked in (small, large)]
            for _ in range(ROUNDS):
                for asked, taken in zip((small, large), times, strict=True):
                    start = time.process_time()
                    asked[name]()
                    taken.append(1000 * (time.process_time() - start))
            few, many = map(median, times)
            print(f"{name:45} {few:5.1f} ({rows[0]:2}) {many:5.1f} ({rows[1]:2})  ratio {many / few:.2f}")


if __name__ == "__main__":
    main()
