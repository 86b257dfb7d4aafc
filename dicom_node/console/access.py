"""Who is asking. Every page but the login takes a `Visitor`, which checks session, CSRF token and role."""

from dataclasses import dataclass
from hmac import compare_digest
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from dicom_node.console import logins
from dicom_node.ledger.console_tables import LoginRow, UserRow
from dicom_node.node import Node
from dicom_node.reading.audit import Action, Actor, just_recorded, record

SESSION_COOKIE = "retinode_session"
LARGEST_NUMBER = 2**31 - 1
_MOST_FIELDS = 20_000  # a reading has one for each lesion

Number = Annotated[int, Path(ge=0, le=LARGEST_NUMBER)]


class NotLoggedIn(Exception):
    pass


@dataclass(frozen=True)
class Caller:
    node: Node
    login: LoginRow
    address: str
    form: FormData

    @property
    def user(self) -> UserRow:
        return self.login.user

    @property
    def actor(self) -> Actor:
        return Actor(self.user.name, self.address)

    def field(self, name: str) -> str:
        return text_of(self.form, name)

    def audit(self, action: Action, study_id: int | None = None, detail: str = "") -> None:
        with self.node.ledger.writing() as session:
            record(session, self.actor, action, study_id, detail)

    def audit_once(self, action: Action, study_id: int | None = None, detail: str = "") -> None:
        with self.node.ledger.reading() as session:
            repeated = just_recorded(session, self.actor, action, study_id, detail)
        if not repeated:
            self.audit(action, study_id, detail)


def node_of(request: Request) -> Node:
    node: Node = request.app.state.node
    return node


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def text_of(form: FormData, name: str) -> str:
    return str(form.get(name, "")).replace("\r\n", "\n").replace("\0", "")


def check_csrf(form: FormData, expected: str) -> None:
    if not expected or not compare_digest(text_of(form, "csrf").encode(), expected.encode()):
        raise HTTPException(403, "This form is out of date or came from another site. Load the page again.")


async def posted(request: Request) -> FormData:
    return await request.form(max_files=0, max_fields=_MOST_FIELDS) if request.method == "POST" else FormData()


async def _caller(request: Request) -> Caller:
    login = await run_in_threadpool(_login, request)
    form = await posted(request)
    if request.method == "POST":
        check_csrf(form, login.csrf_token)
    return Caller(node_of(request), login, address_of(request), form)


def _login(request: Request) -> LoginRow:
    login = request.state.login = logins.find(node_of(request), request.cookies.get(SESSION_COOKIE, ""))
    if login is None:
        raise NotLoggedIn
    if "X-Unattended" not in request.headers:  # a page that refreshes itself must not keep a session open
        logins.keep_alive(node_of(request), login)
    return login


Visitor = Annotated[Caller, Depends(_caller)]


async def _reader(caller: Visitor) -> Caller:
    if not caller.user.is_reader:
        raise HTTPException(403, "Only a reader may do this.")
    return caller


async def _administrator(caller: Visitor) -> Caller:
    if not caller.user.is_administrator:
        raise HTTPException(403, "Only an administrator may do this.")
    return caller


Reader = Annotated[Caller, Depends(_reader)]
Administrator = Annotated[Caller, Depends(_administrator)]
