import time

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from dicom_node.errors import UserError
from dicom_node.ledger import console_tables, jobs
from dicom_node.node import Node
from dicom_node.settings import Settings
from dicom_node.work.broker import celery_app
from dicom_node.work.sweeper import Sweeper


@pytest.fixture
def node(tmp_path):
    node = Node.open(Settings(data_dir=tmp_path / "a folder?#%"))
    node.prepare()
    return node


@pytest.fixture
def session(node):
    with node.ledger.writing() as session:
        jobs.schedule(session, "examine", 1)
        yield session


def test_the_migrations_give_the_schema_and_may_run_again(node):
    node.prepare()
    with node.ledger.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), console_tables.Row.metadata) == []


def test_a_newer_versions_ledger_is_left_alone(node):
    with node.ledger.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UserError, match="newer Retinode"):
        node.prepare()


def test_a_job_has_one_holder_until_its_lease_runs_out(session):
    first = jobs.claim(session, "examine", 1, "first")
    assert jobs.claim(session, "examine", 1, "second") is None
    jobs.find(session, "examine", 1).leased_until = time.time() - 1
    second = jobs.claim(session, "examine", 1, "second")
    assert second.attempt == 2
    with pytest.raises(jobs.LeaseLost):
        jobs.finish(session, first)
    jobs.finish(session, second)
    assert jobs.find(session, "examine", 1) is None


def test_a_job_asked_for_while_it_runs_is_run_again(session):
    lease = jobs.claim(session, "examine", 1, "worker")
    jobs.schedule(session, "examine", 1)
    jobs.finish(session, lease)
    assert jobs.claim(session, "examine", 1, "worker").attempt == 1


def test_a_backlog_does_not_flood_the_broker_and_lost_messages_are_rung_again(node, monkeypatch):
    monkeypatch.setattr(jobs, "RING_AGAIN_SECONDS", 0)
    with node.ledger.writing() as session:
        for subject in range(100):
            jobs.schedule(session, "examine", subject)
    sweeper, connection = Sweeper(node, app := celery_app(node)), app.connection_for_write()
    for _ in range(2):
        sweeper.sweep(connection)
        sweeper.sweep(connection)
        messages = list(node.store.queue.glob("*.msg"))
        assert len(messages) == 16
        for message in messages:
            message.unlink()
