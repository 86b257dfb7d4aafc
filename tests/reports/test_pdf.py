from dataclasses import replace

import pytest
import typst

from assessment.record import SetAside
from assessment.study import Patient, Source
from reports import fonts, wording
from reports.pdf import typesetting
from reports.pdf.report import pdf_report
from reports.revision import Revision
from tests.support import results
from tests.support.assessments import assessed, followed, photo, signed, ungradable


@pytest.fixture(autouse=True)
def poppler(programs):
    programs("pdftotext")


def pdf_of(visit):
    return pdf_report(visit.assessment, visit.photo_of, Revision())


def named(name):
    return results.pdf_text(pdf_of(assessed(("L", ungradable(photo())), patient=Patient("7", name=name))))


def test_a_routine_study_takes_one_page():
    pdf = pdf_of(assessed(("R", photo("R")), ("L", photo())))
    assert results.pdf_pages(pdf) == 1
    for words in "Quillfeather, Zebedee", "Preliminary, revision 1", "Screen again in 12 months", wording.DISCLAIMER:
        assert words in results.pdf_text(pdf)


def test_a_crowded_study_takes_two_pages_and_says_what_it_leaves_out():
    def eye(count):
        return photo(kinds=["microaneurysm", "haemorrhage"] * count + ["hard_exudate"] * 40, grade=3)

    visit = assessed(("L", eye(1)), date="2015-01-01")
    for year in range(2016, 2023):
        visit = followed(visit, eye(1), persistent=[0, 1], date=f"{year}-01-01")
    lost = [SetAside(Source(f"1.{n}", "1.3", "1.4", "1.5", instance_number=n), "unreadable") for n in range(30)]
    right = [("R", photo("R", ["haemorrhage"], 2)), ("R", photo("L", ["haemorrhage"], 2, eye_is_clear=False))]
    visit = followed(visit, eye(30), *right, new=range(2, 60), persistent=[0], resolved=[1], set_aside=lost)
    pdf = pdf_of(signed(visit, impression="A long impression. " * 20))
    assert results.pdf_pages(pdf) == 2
    for words in "8 of 59 changes shown", "Other fields", "Trend", "lists 26 more", "Signed by Test Reader":
        assert words in results.pdf_text(pdf)


def test_a_prior_whose_photographs_are_gone_costs_only_the_close_ups(progressing):
    current = {source: progressing.photo_of(source) for source in progressing.assessment.sources}
    assert "2 of 2 changes shown" in results.pdf_text(pdf_of(progressing))
    assert "0 of 2 changes shown" in results.pdf_text(pdf_of(replace(progressing, photo_of=current.__getitem__)))


@pytest.mark.parametrize(
    ("name", "printed"), [("Müller^Zoë", "Müller, Zoë"), ("Иванов^Пётр", "Иванов, Пётр"), ("Nguyễn^Ánh", "Nguyễn, Ánh")]
)
def test_names_print_in_their_script(name, printed):
    assert printed in named(name)


def test_a_right_to_left_name_prints():
    text = named("כהן^דוד")
    assert set("כהןדוד") <= set(text)
    assert "no font" not in text


def test_a_character_that_no_font_has_fails_visibly(monkeypatch):
    ours_alone = typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=[fonts.FOLDER])
    monkeypatch.setattr(typesetting, "_fonts", lambda: ours_alone)
    for cached in "_families", "_is_printable":
        monkeypatch.setattr(typesetting, cached, getattr(typesetting, cached).__wrapped__)
    text = named("Yamada=山田")
    assert "[U+5C71][U+7530]" in text
    assert "have no font on the server" in text


@pytest.mark.parametrize("character", ["\x07", "\x85", "\u200d", "\u202e", "\ue000", "\ufeff", "\ufffd", "\uffff"])
def test_no_character_stops_the_report(character):
    assert "RETAKE" in named(f"A{character}B")
