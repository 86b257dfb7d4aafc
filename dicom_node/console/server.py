"""The console role: its pages, with health and metrics beside them, in a process of its own."""

import socket
import ssl
from threading import Thread

import uvicorn

from dicom_node.console.app import create_app
from dicom_node.console.health import monitoring_routes
from dicom_node.logs import configure_logging
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.supervision import end_with_supervisor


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
