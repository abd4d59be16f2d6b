"""Why a page could not be had."""

from nursery_tasks.emails.findings import Blank


class Failure(Exception):
    """*detail* is ours: it never quotes the site."""

    def __init__(self, blank: Blank, detail: str, *, temporary: bool = False) -> None:
        super().__init__(detail)
        self.blank = blank
        self.detail = detail
        self.temporary = temporary


class NoConnection(Failure):
    """The host exists, but not by this scheme."""
