"""Templates, and how they write names and times. Everything is escaped."""

import time
from datetime import datetime
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from reports import narrative, product, wording


def moment(when: float | datetime | None) -> str:
    """The node's own events are in its time zone, and a camera's as its clock gave them."""
    if when is None:
        return ""
    return f"{when if isinstance(when, datetime) else datetime.fromtimestamp(when):%Y-%m-%d %H:%M}"


def dicom_day(value: str) -> str:
    return f"{value[:4]}-{value[4:6]}-{value[6:]}" if value else ""


def waited(since: float) -> str:
    minutes = max(0, int(time.time() - since) // 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


_templates = Environment(
    loader=PackageLoader("dicom_node.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {"moment": moment, "dicom_day": dicom_day, "person": wording.person, "waited": waited}
_templates.filters["capital"] = lambda text: text[:1].upper() + text[1:]
_templates.globals.update(wording=wording, narrative=narrative, product=product)


def fragment(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)


def page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    login = getattr(request.state, "login", None)
    frame = {"user": login and login.user, "csrf": login and login.csrf_token, "path": request.url.path, "error": ""}
    return HTMLResponse(fragment(template, **frame | values), status)


def see_other(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)
