import csv
import html
import re
from io import StringIO

import pytest
from hypothesis import given, settings, strategies as st
from sqlalchemy import event

from assessment.study import Patient
from benchmarks import worklist as benchmark
from dicom_node.console import spreadsheet
from dicom_node.ledger import jobs
from dicom_node.ledger.console_tables import AuditRow, WorklistRow
from dicom_node.work.running import run_job
from tests.support import visits
from tests.support.office import HOSTILE, PRIOR, PROGRESSING, UNGRADABLE, Office


def listed(response):
    return [int(number) for number in re.findall(r'class="row" href="/studies/(\d+)"', response.text)]


def every_page(browser, address):
    found = []
    while address:
        response = browser.get(html.unescape(address))
        found += listed(response)
        address = next(iter(re.findall(r'rel="next" href="([^"]+)"', response.text)), None)
    return found


def table(response):
    return list(csv.DictReader(StringIO(response.content.decode("utf-8-sig"))))


def test_the_most_urgent_comes_first_and_a_signed_study_leaves(office):
    browser = office.browser("rita")
    assert listed(browser.get("/")) == [PROGRESSING, PRIOR, UNGRADABLE]  # refer with new lesions, refer, retake
    browser.read("sign", PROGRESSING, 1)
    assert listed(browser.get("/")) == [PRIOR, UNGRADABLE]
    assert listed(browser.get("/?list=signed")) == [PROGRESSING]
    assert browser.get("/next").url.path == f"/studies/{PRIOR}"


def test_paging_and_export_give_each_study_once_and_in_order(empty_office, monkeypatch):
    monkeypatch.setattr("dicom_node.reading.listing._EXPORT_BATCH", 7)
    benchmark.fill(empty_office.node, 130)
    browser, rows = empty_office.browser("rita"), empty_office.rows(WorklistRow)
    unread = sorted((row for row in rows if row.unread), key=lambda row: (row.rank, row.received_at))
    expected = {
        "": unread,
        "outcome=routine": [row for row in unread if row.urgency == 5],
        "list=all&outcome=&since=&until=": rows[::-1],
        "list=signed&outcome=routine": [row for row in rows[::-1] if row.signed and row.urgency == 5],
        "list=all&since=2021-01-05&until=2022-12-31": rows[26:78][::-1],
    }
    for query, wanted in expected.items():
        exported = [int(row["Study"]) for row in table(browser.submit(f"/worklist.csv?{query}"))]
        assert every_page(browser, f"/?{query}") == exported == [row.id for row in wanted] and len(wanted) > 25
    assert "have\n      been unread for over 60 minutes" in browser.get("/").text


def test_the_database_does_no_more_work_for_five_times_the_studies(tmp_path, monkeypatch):
    monkeypatch.setattr("dicom_node.ledger.word_index._MOST_TRIED", 100)

    def steps(count):
        node, ticks = Office(tmp_path / str(count)).node, []
        benchmark.fill(node, count)
        event.listen(node.ledger.engine, "checkout", lambda c, *_: c.set_progress_handler(lambda: ticks.append(1), 50))
        counted = {}
        for name, ask in benchmark.requests(node).items():
            ticks.clear()
            ask()
            counted[name] = len(ticks)
        return counted

    few, many = steps(2000), steps(10_000)
    assert not {name: (few[name], many[name]) for name in few if not 0 < many[name] < 2 * few[name]}


def test_search_ignores_case_accents_and_punctuation_and_has_no_wildcards(empty_office):
    patient = Patient("NHS 943-476", name="O'Neil-Ray^Zoë=山田^太郎", birth_date="19610304")
    for study in visits.study(patient=patient, accession_number="X/77"), visits.study():
        empty_office.receive(visits.photograph(study, rgb=visits.thumbnail()))
    browser = empty_office.browser("rita")
    for text in (
        "oneil",
        "RAY, zoe",
        "o'nei",
        "山田",
        "nhs943",
        "943-476",
        "NHS 943-476",
        "1961-03-04",
        "x/77",
        "ray^zo",
    ):
        assert listed(browser.submit("/search", text=text)) == [1], text
    for text in "%", "_", "*", "' OR 1=1 --", "ray zebedee", "\0":
        response = browser.submit("/search", text=text)
        assert response.status_code == 200 and (response.url.path == "/" or not listed(response)), text
    assert not [row for row in empty_office.rows(AuditRow) if "neil" in row.detail.lower()]


def test_a_search_that_was_cut_short_says_so(empty_office, monkeypatch):
    benchmark.fill(empty_office.node, 130)
    browser = empty_office.browser("rita")
    assert "No study matches" in browser.submit("/search", text="smith jones").text
    assert "may match" in browser.submit("/search", text="family").text
    monkeypatch.setattr("dicom_node.ledger.word_index._MOST_TRIED", 2)
    assert "may match" in browser.submit("/search", text="smith jones").text


def test_markup_and_formulas_in_a_name_stay_text(office):
    browser = office.browser("rita")
    pages = [browser.get(path) for path in ("/", f"/studies/{UNGRADABLE}", f"/studies/{UNGRADABLE}/withdraw")]
    for response in *pages, browser.submit("/search", text='"><img src=x'), browser.submit("/search", text="a1img"):
        assert (
            "<img src=x" not in response.text and "<marquee" not in response.text and "&lt;img src=x" in response.text
        )
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    row = table(browser.submit("/worklist.csv"))[-1]
    assert row["Patient"].startswith("'+1+1</script>") and row["Patient"].endswith("{{7*7}};'-2")
    assert row["Patient ID"] == f"'{HOSTILE.id}"
    assert ("rita", "exported", None) in office.trail()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.sampled_from('=+-@＝;,"\t\r\n a1'), max_size=8))
def test_no_cell_begins_a_formula_whichever_the_separator(value):
    (text,) = spreadsheet._lines([[["first", value]]])
    assert next(csv.reader(StringIO(text, newline="")))[1].replace("'", "") == value
    for separator in ",;\t":
        cells = (cell for row in csv.reader(StringIO(text, newline=""), delimiter=separator) for cell in row)
        assert not [cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))]


def test_the_worklist_warns_when_the_workers_have_stalled(empty_office):
    browser = empty_office.browser("rita")
    assert "may be missing" not in browser.get("/").text
    with empty_office.node.ledger.writing() as session:
        jobs.schedule(session, "report", 1, due_at=1)
    assert "may be missing" in browser.get("/").text


def test_a_message_is_held_in_view_until_it_has_an_accession_number(open_office):
    office = open_office(hl7={"host": "127.0.0.1"})
    office.receive(visits.photograph(visits.study(accession_number=""), rgb=visits.thumbnail()))
    run_job(office.node, "publish", 4)
    browser = office.browser("ada")
    assert listed(browser.get("/?list=held")) == [4] and "Undelivered" in browser.get("/?list=troubled").text
    assert "Held: no accession number" in browser.get("/studies/4").text
    assert browser.submit("/studies/4/accession", accession_number="x" * 17).status_code == 422
    assert browser.submit("/studies/4/accession", accession_number=" B9 ").status_code == 200
    assert listed(browser.get("/?list=held")) == [] and listed(browser.submit("/search", text="b9")) == [4]
    assert browser.submit("/studies/4/accession", accession_number="other").status_code == 409
    assert browser.get("/studies/4/revisions/1/report.pdf").content.startswith(b"%PDF")
    assert office.trail()[-1] == ("ada", "exported", 4)


@pytest.mark.parametrize(
    "address",
    [
        *("/?list=x", "/?outcome=x", "/?after=1", "/?list=all&until=9999-12-31", "/?list=all&since=0001-01-01"),
        *(f"/studies/{10**30}", "/studies/99", "/studies/1?revision=9", "/studies/1/photographs/4/field.jpg"),
        *("/studies/1/revisions/1/eyes/9/mosaic/grids", "/studies/1/revisions/1/eyes/1/prior/1.jpg"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(office, address):
    response = office.browser("rita").get(address)
    assert response.status_code in (404, 422) and 'role="alert"' in response.text
