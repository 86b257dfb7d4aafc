"""The Celery application: on the configured broker, or else on files in the data folder."""

from queue import Empty
from typing import Any

from celery import Celery
from kombu.connection import Connection
from kombu.exceptions import ChannelError
from kombu.transport import filesystem

from dicom_node.ledger.tables import JobKind
from dicom_node.node import Node

QUEUE = "retinode"


class _Channel(filesystem.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            return super()._get(queue)  # type: ignore[no-untyped-call]
        except (ValueError, ChannelError) as error:
            # kombu may take a message before it is written, and would end the worker. The sweeper rings again.
            raise Empty from error


class EmbeddedTransport(filesystem.Transport):
    Channel = _Channel
    polling_interval = 0.025  # seconds


def task_name(kind: JobKind) -> str:
    return f"retinode.{kind}"


def queue_length(app: Celery, connection: Connection) -> int:
    connection.ensure_connection(max_retries=0)
    return int(app.amqp.queues[QUEUE](connection.default_channel).queue_declare().message_count)


def celery_app(node: Node) -> Celery:
    app = Celery("retinode", fixups=[])
    app.conf.update(
        task_default_queue=QUEUE,
        accept_content=["json"],
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
    )
    if url := node.settings.broker_url:
        app.conf.broker_url = url.get_secret_value()
        app.conf.broker_transport_options = {
            "socket_timeout": 5,
            "socket_connect_timeout": 5,
            "ack_emulation": False,  # the ledger knows what is unfinished
        }
    else:
        folder = str(node.store.queue)
        app.conf.broker_url = "localhost"  # unused, but kombu warns without one
        app.conf.broker_transport = f"{__name__}:EmbeddedTransport"
        app.conf.broker_transport_options = {
            "data_folder_in": folder,
            "data_folder_out": folder,
            "control_folder": folder,
        }
    return app
