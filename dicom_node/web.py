"""The console role: its pages, with health and metrics beside them, in a process of its own."""

import secrets
import socket
import ssl
from collections.abc import Iterable
from threading import Thread

import uvicorn
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from dicom_node import monitoring
from dicom_node.console.app import create_app
from dicom_node.logs import configure_logging
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.supervision import end_with_supervisor


class _LedgerCollector(Collector):
    def __init__(self, node: Node) -> None:
        self._node = node

    def collect(self) -> Iterable[GaugeMetricFamily]:
        families: dict[str, GaugeMetricFamily] = {}
        with self._node.ledger.reading() as session:
            for gauge in monitoring.gauges(self._node, session):
                family = GaugeMetricFamily(f"retinode_{gauge.name}", gauge.meaning, labels=list(gauge.labels))
                families.setdefault(gauge.name, family).add_metric(list(gauge.labels.values()), gauge.value)
        return families.values()


def monitoring_routes(node: Node) -> APIRouter:
    router, console = APIRouter(), node.settings.console

    def is_trusted(request: Request) -> bool:
        if console.metrics_token is None:
            return console.is_local
        expected = f"Bearer {console.metrics_token.get_secret_value()}"
        return secrets.compare_digest(request.headers.get("Authorization", "").encode(), expected.encode())

    @router.get("/health")
    def health(request: Request) -> Response:
        try:
            with node.ledger.reading() as session:
                faults = monitoring.faults(node, session)
        except (SQLAlchemyError, OSError):
            faults = ["The ledger or the data folder cannot be read"]
        answer = {"healthy": not faults, **({"faults": faults} if is_trusted(request) else {})}
        return JSONResponse(answer, 503 if faults else 200)

    @router.get("/metrics")
    def metrics(request: Request) -> Response:
        if not is_trusted(request):
            return Response("Send console.metrics_token as a bearer token.\n", 401, {"WWW-Authenticate": "Bearer"})
        return Response(generate_latest(_LedgerCollector(node)), media_type=CONTENT_TYPE_LATEST)

    return router


def serve_console(settings: Settings, listener: socket.socket) -> None:
    configure_logging(json=settings.log_format == "json")
    node, console = Node.open(settings), settings.console
    app = create_app(node)
    app.include_router(monitoring_routes(node))
    authority = console.tls.ca if console.tls else None
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=bool(console.proxies),
        forwarded_allow_ips=list(map(str, console.proxies)),
        timeout_graceful_shutdown=5,
        ssl_certfile=console.tls.certificate if console.tls else None,
        ssl_keyfile=console.tls.private_key if console.tls else None,
        ssl_ca_certs=authority and str(authority),
        ssl_cert_reqs=ssl.CERT_REQUIRED if authority else ssl.CERT_NONE,
    )
    Thread(target=end_with_supervisor, daemon=True).start()
    uvicorn.Server(config).run([listener])
