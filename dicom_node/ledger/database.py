"""Connections and transactions."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection

from sqlalchemy import URL, create_engine, event, text, update
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session

from dicom_node.errors import UserError
from dicom_node.ledger.tables import LockRow
from dicom_node.settings import Settings

_MIGRATIONS = Path(__file__).with_name("migrations")
_LOCK = update(LockRow).values(id=LockRow.id)


class Ledger:
    def __init__(self, settings: Settings) -> None:
        self._migration_lock = settings.data_dir / "migration.lock"
        default = URL.create("sqlite", database=str(settings.data_dir / "ledger.sqlite"))
        url = settings.database_url.get_secret_value() if settings.database_url else default
        try:
            # Parameters hold patient IDs, and would otherwise be quoted in errors.
            self.engine = create_engine(url, hide_parameters=True, pool_pre_ping=url is not default)
        except (ArgumentError, ImportError) as error:
            raise UserError(f"database_url cannot be used: {error}") from None
        if self.engine.name == "sqlite":
            event.listen(self.engine, "connect", _configure_sqlite)

    def reading(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that runs alone. Writers are brief and few, and so need no finer locks."""
        with Session(self.engine, expire_on_commit=False) as session, session.begin():
            if self.engine.name == "postgresql":  # or a host that vanishes holding the lock would stop the others
                session.execute(text("SET LOCAL idle_in_transaction_session_timeout = '60s'"))
            session.connection().execute(_LOCK)
            yield session

    def is_current(self) -> bool:
        from alembic import migration, script

        with self.engine.connect() as connection:
            version = migration.MigrationContext.configure(connection).get_current_revision()
        scripts = script.ScriptDirectory(_MIGRATIONS)
        if version and version not in {known.revision for known in scripts.walk_revisions()}:
            raise UserError(f"the ledger was written by a newer Retinode (schema {version}): upgrade this one")
        return version == scripts.get_current_head()

    def migrate(self) -> None:
        from alembic import command, config  # slow to import, and needed once

        with self._migration_lock.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # several roles may start at once
            if self.is_current():
                return
            with self.engine.begin() as connection:
                if self.engine.name == "sqlite":
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # its driver would commit each DDL statement
                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", "dicom_node.ledger:migrations")
                command.upgrade(alembic, "head")


def _configure_sqlite(connection: Connection, _: object) -> None:
    for pragma in "busy_timeout = 30000", "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON":
        connection.execute(f"PRAGMA {pragma}")
