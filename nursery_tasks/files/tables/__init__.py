"""The one reader of tables that people hand in: CSV, TSV and XLSX, however they were saved."""

from nursery_tasks.files.tables.sheet import NoHeader, TableError
from nursery_tasks.files.tables.table import Row, Table, read_table

__all__ = ["NoHeader", "Row", "Table", "TableError", "read_table"]
