"""Why a request failed, in words that are safe to log."""

import zlib

import httpx


def cause_of(error: BaseException) -> str:
    """In our words or the system's: httpx's quote the URL and the server's bytes."""
    match error:
        case httpx.InvalidURL():
            return "the address is not valid"
        case httpx.ConnectTimeout():
            return "no answer"
        case httpx.ProxyError():
            return f"the proxy answered {str(error)[:3]}"
        case httpx.ProtocolError():
            return "it is cut short or not valid HTTP"
        case zlib.error():
            return "it cannot be decompressed"
    return getattr(root_cause(error), "strerror", None) or "the connection was cut"


def root_cause(error: BaseException) -> BaseException:
    """The system's error beneath those of httpx, httpcore and Trio, if there is one."""
    if isinstance(error, BaseExceptionGroup):  # The refusal of each address.
        return root_cause(error.exceptions[0])
    inner = error.__cause__ or error.__context__
    return root_cause(inner) if inner and not getattr(error, "strerror", None) else error
