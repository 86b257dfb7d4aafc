import socket
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect

from dicom_node.ledger.tables import StudyRow
from tests.support import visits
from tests.support.browser import chromium, logged_in
from tests.support.office import HOSTILE, PRIOR, PROGRESSING, UNGRADABLE

# How much darker the green at a pane's centre is than that around it.
DEPTH = """canvas => {
  const green = (dx) => canvas.getContext("2d").getImageData(canvas.width / 2 + dx, canvas.height / 2, 1, 1).data[1];
  return 1 - 2 * green(0) / (green(-25) + green(25));
}"""
INKED = "canvas => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"


@pytest.fixture(scope="module")
def browser(programs, tmp_path_factory):
    programs("chromium")
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser, office):
    server = uvicorn.Server(uvicorn.Config(office.app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with logged_in(browser, f"http://127.0.0.1:{listener.getsockname()[1]}", "rita") as page:
                yield page
        finally:
            server.should_exit = True
            thread.join()


def wait_until(page, canvas, measure, condition):
    page.wait_for_function(f"canvas => ({measure})(canvas) {condition}", arg=page.query_selector(canvas))


def test_a_reader_steps_to_a_new_lesion_corrects_the_findings_and_signs(office, page):
    page.keyboard.press("n")
    expect(page.locator("#prior")).to_have_attribute("data-shows", "prior")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#selection")).to_contain_text("new")
    wait_until(page, "#current .photograph", DEPTH, "> 0.25")
    wait_until(page, "#prior .photograph", DEPTH, "< 0.1")
    marks = [page.locator(f"#{pane} .overlay") for pane in ("prior", "current")]
    assert all(overlay.evaluate(INKED) for overlay in marks)
    page.keyboard.press("l")
    wait_until(page, "#current .overlay", INKED, "=== false")
    page.keyboard.press("v")
    wait_until(page, "#prior .overlay", INKED, "=== true")

    page.keyboard.press("f")
    expect(page.locator("#prior")).to_be_hidden()
    for condition in "< 0.1", "> 0.25":
        wait_until(page, "#current .photograph", DEPTH, condition)
    page.keyboard.press("f")

    # A lesion added on top of the selected one must get its coordinates.
    page.keyboard.press("r")
    expect(page.locator("#selection")).to_contain_text("rejected")
    expect(page.locator("#prior")).to_be_visible()
    page.get_by_label("Add a lesion").select_option(label="New haemorrhage")
    page.locator("#current").click()
    expect(page.locator('#strip [data-verdict="added"]')).to_have_count(1)
    page.get_by_label("Left eye: retinopathy grade").select_option("4")
    page.get_by_label("Impression").fill("Seen by me: s, r and f are only letters here")
    page.get_by_role("button", name="Sign S").click()
    expect(page.get_by_role("dialog")).to_contain_text("URGENT")
    expect(page.get_by_role("dialog")).to_contain_text("you have not opened: Right eye, 1 of 1")
    page.keyboard.press("Enter")
    expect(page.locator("#standing")).to_have_text("Final, revision 2")

    signed = office.revisions(PROGRESSING)[-1][1]
    (rejected,), (added,) = signed.eyes[1].rejected, signed.reading.added
    assert (added.spot.x, added.spot.y) == pytest.approx((rejected.views[0].x, rejected.views[0].y), abs=1)
    assert (added.is_new, signed.eyes[1].grade.dr_grade) == (True, 4)
    assert signed.reading.impression.startswith("Seen by me")


def test_open_pages_notice_what_happens_elsewhere(office, page):
    expect(page.locator("a.row")).to_have_count(3)
    expect(page.locator("#studies")).to_contain_text(HOSTILE.id)
    office.browser("ravi").read("sign", PRIOR, 1)
    expect(page.locator("a.row")).to_have_count(2)

    page.goto(f"/studies/{UNGRADABLE}")
    page.keyboard.press("s")
    expect(page.get_by_role("dialog")).to_contain_text("<marquee>")
    header = office.rows(StudyRow)[UNGRADABLE - 1].header
    office.receive(visits.photograph(header, "R", visits.thumbnail()))
    expect(page.locator("#superseded")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("#problem")).to_contain_text("nothing was issued")
    assert office.statuses(UNGRADABLE) == ["preliminary", "preliminary"]
