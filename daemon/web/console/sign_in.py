"""Trading a link for a cookie. It takes a button's POST, so that a chat's link preview cannot spend it."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from config.settings import Settings
from daemon.web.console.pages import Action, Visit, url
from nursery_tasks.chat.admin import audit
from nursery_tasks.chat.admin.command import Caller
from nursery_tasks.clients import console_sessions
from nursery_tasks.database.pool import Database

SIGN_IN = url("/sign-in")


def cookie_name(request: Request) -> str:
    """Cookies ignore ports, so two consoles on one host would sign each other out."""
    if port := request.headers["host"].rpartition("]")[2].partition(":")[2]:
        return f"leadline-{port}"
    return "leadline"


async def sign_in(request: Request, database: Database, settings: Settings, secret: str) -> Response | None:
    if not (session := await console_sessions.sign_in(database, secret, settings.console_session_hours)):
        return None
    id, cookie = session
    await audit.record(database, Caller(Visit(database, settings, id).admin), "sign_in", True)
    response = RedirectResponse(url("/"), 303)
    response.set_cookie(
        cookie_name(request),
        cookie,
        max_age=settings.console_session_hours * 3600,
        path=console_sessions.PREFIX,
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
    )
    return response


async def sign_out(visit: Visit) -> Response:
    await console_sessions.revoke_sessions(visit.database, visit.session_id)
    return RedirectResponse(SIGN_IN, 303)


ROUTES = [Action("/sign-out", sign_out)]
