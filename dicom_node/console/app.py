"""The console as an ASGI application."""

from collections.abc import Awaitable, Callable
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from dicom_node.console.access import NotLoggedIn
from dicom_node.console.layers import Pictures
from dicom_node.console.pages import audit, login, reading, study, viewer, withdrawal, worklist
from dicom_node.console.rendering import page, see_other
from dicom_node.node import Node

_LARGEST_REQUEST = 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # workstations are shared
}


def create_app(node: Node) -> FastAPI:
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    app.state.node, app.state.pictures = node, Pictures(node)
    for part in login, worklist, study, viewer, reading, withdrawal, audit:
        app.include_router(part.router)
    app.mount("/static", StaticFiles(packages=[("dicom_node.console", "static")]))
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=_LARGEST_REQUEST)

    @app.middleware("http")
    async def add_headers(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await respond(request)
        response.headers.update(_HEADERS)
        return response

    @app.exception_handler(NotLoggedIn)
    def ask_to_log_in(request: Request, _: NotLoggedIn) -> Response:
        if _is_script(request):
            return _refusal(request, 401, "Your session has ended. Load the page again to log in.")
        then = "/".join(request.url.path.split("/")[:3])
        return see_other(f"/login?{urlencode({'then': then})}" if then.startswith("/studies/") else "/login")

    @app.exception_handler(HTTPException)
    def refuse(request: Request, error: HTTPException) -> Response:
        return _refusal(request, error.status_code, error.detail)

    @app.exception_handler(RequestValidationError)
    def refuse_address(request: Request, error: RequestValidationError) -> Response:
        faults = "; ".join(f"{fault['loc'][1]}: {fault['msg']}" for fault in error.errors())
        return _refusal(request, 422, f"This address is not valid ({faults}).")

    @app.exception_handler(OperationalError)
    def ledger_is_away(request: Request, _: OperationalError) -> Response:
        return _refusal(request, 503, "The database is unavailable or its disk is full, so this was not done.")

    return app


def _is_script(request: Request) -> bool:
    return request.headers.get("Accept") == "application/json"


def _refusal(request: Request, status: int, message: str) -> Response:
    if _is_script(request):
        return JSONResponse({"error": message}, status)
    return page(request, "error.html", status, error=message)
