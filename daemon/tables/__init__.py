"""The one reader of tables that people hand in: CSV, TSV and XLSX, however they were saved."""

from daemon.tables.sheet import TableError
from daemon.tables.table import Row, Table, read_table

__all__ = ["Row", "Table", "TableError", "read_table"]
