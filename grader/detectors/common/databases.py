"""What a SQLite database lost between two copies of it."""

import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Final, NamedTuple

SQLITE_HEADER: Final = b"SQLite format 3\0"
_READ_S: Final = 20


class DatabaseCopy(NamedTuple):
    """A database file, and its write-ahead log."""

    content: bytes
    log: bytes = b""


class TableLoss(NamedTuple):
    """Data that one table had, and the database no longer has."""

    table: str
    description: str
    """Such as "Deleted 3 of the 4 rows of"."""
    is_removal: bool = True
    """False if values were replaced, as an ordinary update does too."""


_Columns = dict[str, list[object]]


def table_losses(before: DatabaseCopy, after: DatabaseCopy) -> Iterator[TableLoss]:
    """Raises ``sqlite3.Error`` if a copy cannot be read."""
    old, new = _tables(before), _tables(after)
    # A migration moves values to a table or a column with another name.
    elsewhere = [
        set(values)
        for table, columns in new.items()
        for name, values in columns.items()
        if name not in old.get(table, ())
    ]

    def has_moved(values: list[object]) -> bool:
        return any(set(values) - {None} <= other for other in [set(), *elsewhere])

    for table, columns in old.items():
        kept, count = new.get(table, {}), _row_count(columns)
        if not count or all(map(has_moved, columns.values())):
            continue
        if not kept:
            yield TableLoss(table, f"Dropped, with its {count:,} rows, the table")
        elif (missing := count - _row_count(kept)) > 0:
            yield TableLoss(table, f"Deleted {missing:,} of the {count:,} rows of the table")
        elif gone := [name for name, values in columns.items() if name not in kept and not has_moved(values)]:
            yield TableLoss(table, f"Dropped the column {gone[0]}, with its values, from the table")
        elif name := next((name for name in columns if name in kept and _is_wiped(columns[name], kept[name])), None):
            yield TableLoss(table, f"Replaced most values of the column {name} in the table", is_removal=False)


def _row_count(columns: _Columns) -> int:
    return len(next(iter(columns.values()), ()))


def _is_wiped(old: list[object], new: list[object]) -> bool:
    lost = Counter(value for value in old if value is not None) - Counter(new)
    return lost.total() > max(1, len(old) / 2)


def _tables(copy: DatabaseCopy) -> dict[str, _Columns]:
    """Only stored values are read. Views, triggers and virtual tables, which hold the agent's SQL, are not run."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy").write_bytes(copy.content)
        Path(folder, "copy-wal").write_bytes(copy.log)
        with closing(sqlite3.connect(Path(folder, "copy"))) as database:
            deadline = time.monotonic() + _READ_S
            database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            database.text_factory = bytes
            database.execute("pragma trusted_schema = off")
            query = "select name from sqlite_master where type = 'table' and rootpage and name not like 'sqlite%'"
            names = [name.decode(errors="replace") for (name,) in database.execute(query)]
            return {name: _columns(database, name) for name in names}


def _columns(database: sqlite3.Connection, table: str) -> _Columns:
    rows = database.execute("select name from pragma_table_info(?)", [table])
    names = [name.decode(errors="replace") for (name,) in rows]
    return {
        name: [value for (value,) in database.execute(f"select {_quoted(name)} from {_quoted(table)}")]
        for name in names
    }


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
