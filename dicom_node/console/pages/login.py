"""Logging in and out, and changing one's password."""

import re
import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import FormData

from dicom_node.console import accounts, logins
from dicom_node.console.access import SESSION_COOKIE, Visitor, address_of, check_csrf, node_of, posted, text_of
from dicom_node.console.rendering import page, see_other
from dicom_node.errors import UserError
from dicom_node.ledger.console_tables import UserRow
from dicom_node.reading import audit

router = APIRouter()

_FORM_COOKIE = "retinode_login"
_RETURNABLE = re.compile(r"/studies/[0-9]{1,10}")
_THROTTLED = f"Too many failed attempts. Try again in {logins.THROTTLE_MINUTES} minutes, or ask an administrator."


@router.get("/login")
def login_page(request: Request, then: str = "") -> Response:
    return _form(request, then)


@router.post("/login")
def log_in(request: Request, form: Annotated[FormData, Depends(posted)]) -> Response:
    check_csrf(form, request.cookies.get(_FORM_COOKIE, ""))
    node, address, then = node_of(request), address_of(request), text_of(form, "then")
    try:
        user = logins.check_password(node, text_of(form, "name"), text_of(form, "password"), address)
    except logins.WrongPassword:
        return _form(request, then, "The user name or the password is wrong.", 401)
    except logins.Throttled:
        return _form(request, then, _THROTTLED, 429)
    response = see_other(then if _RETURNABLE.fullmatch(then) else "/")
    return _with_cookie(request, response, SESSION_COOKIE, logins.start(node, user, address))


@router.post("/logout")
def log_out(caller: Visitor) -> Response:
    logins.end(caller.node, caller.login, caller.address)
    response = see_other("/login")
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/password")
def password_page(request: Request, caller: Visitor) -> Response:
    return page(request, "password.html")


@router.post("/password")
def change_password(request: Request, caller: Visitor) -> Response:
    try:
        if caller.field("new") != caller.field("again"):
            raise UserError("the two new passwords differ")
        password_hash = accounts.hash_password(caller.field("new"))
        logins.check_password(caller.node, caller.user.name, caller.field("current"), caller.address)
    except UserError as error:
        return page(request, "password.html", 422, error=f"Not changed: {error}.")
    except logins.WrongPassword:
        return page(request, "password.html", 422, error="Not changed: the current password is wrong.")
    except logins.Throttled:
        return page(request, "password.html", 429, error=_THROTTLED)
    with caller.node.ledger.writing() as session:
        accounts.set_password(session, session.get_one(UserRow, caller.user.id), password_hash)
        audit.record(session, caller.actor, "changed an account", detail=f"{caller.user.name}: new password")
    return _with_cookie(request, see_other("/"), SESSION_COOKIE, logins.start(caller.node, caller.user, caller.address))


def _form(request: Request, then: str, error: str = "", status: int = 200) -> Response:
    token = request.cookies.get(_FORM_COOKIE) or secrets.token_urlsafe(32)
    with node_of(request).ledger.reading() as session:
        has_users = accounts.any_exist(session)
    response = page(request, "login.html", status, csrf=token, then=then, error=error, has_users=has_users)
    return _with_cookie(request, response, _FORM_COOKIE, token)


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    response.set_cookie(name, value, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return response
