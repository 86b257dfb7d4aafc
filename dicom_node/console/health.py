"""`/health` and `/metrics`."""

import secrets
from collections.abc import Iterable

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.exc import SQLAlchemyError

from dicom_node import monitoring
from dicom_node.node import Node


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
        except SQLAlchemyError, OSError:
            faults = ["The ledger or the data folder cannot be read"]
        answer = {"healthy": not faults, **({"faults": faults} if is_trusted(request) else {})}
        return JSONResponse(answer, 503 if faults else 200)

    @router.get("/metrics")
    def metrics(request: Request) -> Response:
        if not is_trusted(request):
            return Response("Send console.metrics_token as a bearer token.\n", 401, {"WWW-Authenticate": "Bearer"})
        return Response(generate_latest(_LedgerCollector(node)), media_type=CONTENT_TYPE_LATEST)

    return router
