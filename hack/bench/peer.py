"""The peer: Apache's ADBC driver streams order_facts from PostgreSQL into DuckDB, as Arrow.

    peer.py full|merge|sum URL FILE

full and merge print how many rows they wrote. sum prints figures of the table, to hold against the source's.
"""

import sys

import adbc_driver_postgresql.dbapi
import duckdb

VALUES = (
    "customer_id reference status quantity amount discount order_date updated_at note customer_name country"
).split()

# The driver hands a numeric over as text.
ROWS = "SELECT * REPLACE (amount::VARCHAR::DECIMAL(12, 2) AS amount) FROM stream"

STATEMENTS = {
    "full": f"CREATE OR REPLACE TABLE order_facts AS {ROWS}",
    "merge": f"""
        MERGE INTO order_facts t USING ({ROWS}) s ON t.order_id = s.order_id
        WHEN MATCHED AND ({" OR ".join(f"t.{name} IS DISTINCT FROM s.{name}" for name in VALUES)}) THEN UPDATE
        WHEN NOT MATCHED THEN INSERT
        WHEN NOT MATCHED BY SOURCE THEN DELETE""",
}

SUM = "SELECT concat_ws(' ', count(*), sum(order_id), sum(quantity), sum(amount), sum(length(note))) FROM order_facts"


def load(warehouse: duckdb.DuckDBPyConnection, url: str, statement: str) -> object:
    # With this, DuckDB writes from several threads at once, and holds less.
    warehouse.execute("SET preserve_insertion_order = false")
    with adbc_driver_postgresql.dbapi.connect(url) as source, source.cursor() as cursor:
        cursor.execute("SELECT * FROM order_facts")
        warehouse.register("stream", cursor.fetch_record_batch())
        return warehouse.execute(statement).fetchall()[0][0]


def main(action: str, url: str, path: str) -> None:
    settings: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}
    with duckdb.connect(path, config=settings) as warehouse:
        warehouse.execute("SET enable_progress_bar = false")
        print(warehouse.execute(SUM).fetchall()[0][0] if action == "sum" else load(warehouse, url, STATEMENTS[action]))


if __name__ == "__main__":
    main(*sys.argv[1:])
