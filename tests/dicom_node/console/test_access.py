import re

import pytest
from sqlalchemy import update
from typer.testing import CliRunner

from dicom_node.cli import app
from dicom_node.console import logins
from dicom_node.console.pages import audit, login, reading, study, viewer, withdrawal, worklist
from dicom_node.ledger.console_tables import AttemptRow, AuditRow, LoginRow, UserRow
from tests.support.office import PASSWORD, Office

ROUTES = [
    (method, re.sub(r"\{\w+\}", "1", route.path.replace("{layer}", "disc").replace("{visit}", "prior")))
    for part in (audit, login, viewer, reading, study, withdrawal, worklist)
    for route in part.router.routes
    for method in route.methods
]


def is_logged_in(browser, **options):
    return browser.get("/", follow_redirects=False, **options).status_code == 200


def age(office, column, seconds):
    with office.node.ledger.writing() as session:
        session.execute(update(column.class_).values({column: column - seconds}))


def user_command(office, *arguments, password=None):
    variables = {"RETINODE_DATA_DIR": str(office.node.store.root)}
    return CliRunner().invoke(app, ["user", *arguments], input=password, env=variables)


def test_every_address_but_the_login_needs_a_session(empty_office):
    stranger = empty_office.browser()
    assert len(ROUTES) > 20
    for method, path in ROUTES:
        if path != "/login":
            assert stranger.request(method, path).url.path == "/login", path
    assert stranger.get("/openapi.json").status_code == stranger.get("/docs").status_code == 404


def test_every_post_needs_its_own_sessions_token(empty_office):
    browser, another = empty_office.browser("rita"), empty_office.browser("rita").csrf()
    for path in (path for method, path in ROUTES if method == "POST"):
        for form in {}, {"csrf": another}, {"csrf": "é"}:
            response = browser.post(path, data=form)
            assert response.status_code == 403 and "another site" in response.text, path


def test_only_readers_sign_and_only_administrators_see_the_trail(empty_office):
    reader, administrator = empty_office.browser("rita"), empty_office.browser("ada")
    assert (reader.get("/audit").status_code, reader.submit("/audit.csv").status_code) == (403, 403)
    assert "logged in" in administrator.get("/audit?user=Rita&study=").text
    assert '"rita","testclient","logged in"' in administrator.submit("/audit.csv").text
    assert [administrator.read(action, 1, 1).status_code for action in ("draft", "sign")] == [403, 403]


def test_a_new_node_has_no_user(tmp_path):
    office = Office(tmp_path)
    assert not office.rows(UserRow)
    assert "retinode user add" in office.browser().get("/login").text


def test_no_secret_is_stored_or_readable_by_script(empty_office):
    browser = empty_office.browser(base_url="https://testserver")
    browser.log_in(PASSWORD)  # typed into the wrong box
    cookie = browser.log_in("rita").headers["Set-Cookie"]
    assert all(flag in cookie for flag in ("HttpOnly", "SameSite=lax", "Secure"))
    ledger = b"".join(file.read_bytes() for file in empty_office.node.store.root.glob("ledger.sqlite*"))
    assert b"$argon2id$" in ledger
    assert PASSWORD.encode() not in ledger and browser.cookies["retinode_session"].encode() not in ledger


def test_guessing_locks_a_name_for_a_while_whether_or_not_it_exists(empty_office):
    browser = empty_office.browser()
    for name in "rita", "nobody":
        answers = [browser.log_in(name.upper(), "a wrong guess").status_code for _ in range(6)]
        assert answers == [401] * logins.MOST_FAILURES_FOR_A_NAME + [429]
    assert (browser.log_in("rita").status_code, browser.log_in("ravi").status_code) == (429, 303)
    assert empty_office.trail().count(("rita", "failed to log in", None)) == 5
    age(empty_office, AttemptRow.at, 60 * logins.THROTTLE_MINUTES + 1)
    assert browser.log_in("rita").status_code == 303


def test_guessing_across_names_locks_the_address(empty_office, monkeypatch):
    monkeypatch.setattr(logins, "MOST_FAILURES_FROM_AN_ADDRESS", 3)
    browser = empty_office.browser()
    assert [browser.log_in(f"user{number}").status_code for number in range(4)] == [401, 401, 401, 429]
    assert empty_office.browser(client=("elsewhere", 1)).log_in("rita").status_code == 303


def test_a_session_ends_when_idle_even_if_the_worklist_keeps_refreshing(empty_office):
    busy, unattended = empty_office.browser("rita"), empty_office.browser("ravi")
    age(empty_office, LoginRow.active_at, 20 * 60)
    assert is_logged_in(busy) and is_logged_in(unattended, headers={"X-Unattended": "1"})
    age(empty_office, LoginRow.active_at, 20 * 60)
    assert is_logged_in(busy) and not is_logged_in(unattended)
    age(empty_office, LoginRow.started_at, 12 * 3600)
    assert not is_logged_in(busy)


def test_logging_out_ends_the_session_on_the_server(empty_office):
    browser = empty_office.browser("rita")
    copy = empty_office.browser(cookies=dict(browser.cookies))
    assert is_logged_in(copy)
    browser.submit("/logout")
    assert not is_logged_in(copy)


@pytest.mark.parametrize(("then", "place"), [("/studies/7", "/studies/7"), ("//example.invalid", "/"), ("/\\x", "/")])
def test_logging_in_returns_only_to_a_study(empty_office, then, place):
    assert empty_office.browser().log_in("rita", then=then).headers["Location"] == place


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(empty_office):
    browser, other, new = empty_office.browser("rita"), empty_office.browser("rita"), "another good phrase"
    assert browser.submit("/password", current="not the password", new=new, again=new).status_code == 422
    assert browser.submit("/password", current=PASSWORD, new="short", again="short").status_code == 422
    assert is_logged_in(other)
    browser.submit("/password", current=PASSWORD, new=new, again=new)
    assert is_logged_in(browser) and not is_logged_in(other)
    assert (other.log_in("rita").status_code, other.log_in("rita", new).status_code) == (401, 303)


def test_the_command_manages_an_accounts_whole_life(empty_office):
    office = empty_office
    added = user_command(office, "add", "Zoë", "--full-name", "Zoë [bold]Ng", password=f"\ufeff{PASSWORD}\r\n")
    assert added.exit_code == 0, added.output
    browser = office.browser("zoë")
    assert "Zoë [bold]Ng" in user_command(office, "list").output
    user_command(office, "change", "zoë", "--role", "administrator")
    assert browser.get("/audit").status_code == 200
    user_command(office, "disable", "zoë")
    assert not is_logged_in(browser) and browser.log_in("zoë").status_code == 401
    user_command(office, "enable", "zoë")
    user_command(office, "password", "zoë", password="a second password\n")
    assert browser.log_in("zoë", "a second password").status_code == 303
    assert sum(row.action == "changed an account" for row in office.rows(AuditRow)) == 5


@pytest.mark.parametrize(
    ("arguments", "password", "cause"),
    [
        (["add", "RITA"], PASSWORD, "already a user"),
        (["add", "two words"], PASSWORD, "a user name is"),
        (["add", "sam"], "", "12 to 256 characters"),
        (["add", "sam"], "a" * 20, "different characters"),
        (["add", "sam", "--full-name", "back\\slash"], PASSWORD, "cannot hold"),
        (["disable", "nobody"], None, "no user called nobody"),
        (["change", "rita"], None, "nothing to change"),
    ],
)
def test_the_command_names_what_is_wrong(empty_office, arguments, password, cause):
    result = user_command(empty_office, *arguments, password=password)
    assert result.exit_code == 2 and cause in result.output
    assert len(empty_office.rows(UserRow)) == 3


def test_an_oversized_form_is_refused(empty_office):
    assert empty_office.browser().log_in("rita", "x" * 2**21).status_code == 413
