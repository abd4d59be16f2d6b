"""A copy of the source in which a worker that lost its query or its order can still write."""

import shutil

_PACKAGES = ("config", "daemon", "nursery_tasks")
_STILL_OPEN = "AND status IN ('auto_processing', 'auto_error')"
_SAME_RUN = "AND run = $2 AND finished_at IS NULL"
_FENCES = (
    ("maps_fetch/writer.sql", f"AND leadline_claim = done.claim {_STILL_OPEN}", ""),
    ("maps_fetch/writer.sql", f"AND leadline_claim = back.claim {_STILL_OPEN}", ""),
    ("orders/lifecycle.sql", _SAME_RUN, "AND $2::integer IS NOT NULL"),
    ("orders/search/pages.sql", _SAME_RUN, "AND $2::integer IS NOT NULL"),
)


def copy_without_fencing(source, copy):
    for package in _PACKAGES:
        shutil.copytree(source / package, copy / package)
    for name, fence, stand_in in _FENCES:
        path = copy / "nursery_tasks" / name
        if fence not in (sql := path.read_text()):
            raise LookupError(f"{name} no longer holds {fence!r}; update {__file__}")
        path.write_text(sql.replace(fence, stand_in))
    return copy
