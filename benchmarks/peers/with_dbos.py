"""DBOS with its defaults: each ask is a workflow of one transaction, called in the process."""

from functools import cache
from uuid import uuid4

import psycopg
from dbos import DBOS, SQLAlchemyDatasource
from sqlalchemy import text

from benchmarks.harness import rate, require
from benchmarks.sizes import ASKS_ALONE

_ADD = text("update tally set total = total + 1 where key = :key returning total")


@cache
def _launch(url: str):
    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "WARNING"})
    datasource = SQLAlchemyDatasource.create(url)

    @datasource.transaction
    def add(key: str) -> int:
        return datasource.sql_session().execute(_ADD, {"key": key}).scalar_one()

    @DBOS.workflow()
    def ask(key: str) -> int:
        return add(key)

    DBOS.launch()
    return ask


def measure(url: str, name: str) -> float:
    ask, key = _launch(url), uuid4().hex
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("create table if not exists tally (key text primary key, total bigint not null)")
        connection.execute("insert into tally values (%s, 0)", [key])
        ask(key)
        speed = rate(ASKS_ALONE, lambda: [ask(key) for _ in range(ASKS_ALONE)])
        total = connection.execute("select total from tally where key = %s", [key]).fetchone()
    require(total, (ASKS_ALONE + 1,), "the counter")
    return speed
