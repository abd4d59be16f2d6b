"""The sample businesses' websites, invented from their names and served on loopback."""

import random
import socket
from typing import Any

import trio
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

HOSTS = "*.example"
CRM = "crm.example:80"  # It takes webhooks, at /hooks.

_CONTACT_PAGES = (
    '<a href="mailto:info@{host}">Write to us</a>',
    '<a href="mailto:hello@{host}">hello@{host}</a> <p>Jobs: jobs@{host}</p>',
    "<p>E-mail: office@{host}</p>",
    "<p>E-mail: contact [at] {host}</p>",
    '<form><input name="email" placeholder="you@example.com"><textarea name="message"></textarea></form>',
)


async def _home(_request: Request) -> HTMLResponse:
    return HTMLResponse('<img src="logo@2x.png"><p>Welcome.</p><a href="/contact">Contact</a>')


async def _contact(request: Request) -> HTMLResponse:
    host = request.url.hostname
    return HTMLResponse(f"<h1>Contact</h1>{random.Random(host).choice(_CONTACT_PAGES).format(host=host)}")


app = Starlette(
    routes=[Route("/", _home), Route("/contact", _contact), Route("/hooks", _home, methods=["POST"])]
)


class EveryNameLeadsHere(trio.abc.HostnameResolver):
    """With it installed, the demo can reach no real website."""

    def __init__(self, port: int) -> None:
        self._address = ("127.0.0.1", port)

    async def getaddrinfo(self, *_asked: Any, **_options: Any) -> list[Any]:
        return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", self._address)]

    async def getnameinfo(self, *_asked: Any, **_options: Any) -> tuple[str, str]:
        raise socket.gaierror(socket.EAI_NONAME, "The demo looks up no names")
