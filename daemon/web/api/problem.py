"""Errors, as RFC 9457 has them."""

import re
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from attrs import frozen
from starlette.responses import Response

MEDIA_TYPE = "application/problem+json"
# A last sentence such as "See: leadline clients add".
_SHELL_ADVICE = re.compile(r"(?<=\.) [A-Z][a-z, ]*: leadline [a-z].*")


@frozen
class ProblemDetails:
    """An error. Programs match on `code`, and people read `detail`. Some codes bring further members."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class Problem(Exception):
    """Raise it to answer with an error. *members* go into the body beside the usual ones."""

    def __init__(
        self, status: int, code: str, detail: str, *, headers: Mapping[str, str] = {}, **members: object
    ) -> None:
        super().__init__(detail)
        self.details = ProblemDetails("about:blank", HTTPStatus(status).phrase, status, code, detail)
        self.headers = headers
        self.members = members

    def response(self) -> Response:
        body = msgspec.json.encode(msgspec.to_builtins(self.details) | self.members)
        return Response(body, self.details.status, self.headers, MEDIA_TYPE)


def not_found(what: str) -> Problem:
    """Also for what is another client's, which must look the same."""
    return Problem(404, "not_found", f"There is no {what}.")


def without_shell_advice(cause: str) -> str:
    """A caller has no shell."""
    return _SHELL_ADVICE.sub("", cause)
