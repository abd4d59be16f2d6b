"""The one reader of tables that people hand in: CSV, TSV and XLSX, however they were saved."""

from nursery_tasks.files.tables.sheet import TableError
from nursery_tasks.files.tables.table import Row, Table, read_table

__all__ = ["Row", "Table", "TableError", "read_table"]
