"""Meta's error codes as faults, for replies and for failed statuses alike. No I/O.

The code decides, never the words or the HTTP status: throttling often comes as a 400.
"""

from typing import Any

from attrs import frozen

from nursery_tasks.runtime.payloads import structure_or_empty
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, KeyRejected
from nursery_tasks.whatsapp.gateways.faults import quotable, status_fault

_BAD_TOKEN = (0, 102, 190)
_NO_SUCH_OBJECT = (100, 33)
_NO_PERMISSION = (Fault.OFFLINE, "WHATSAPP_API_KEY lacks a permission for this number")
_CODES: dict[float | None, tuple[Fault, str]] = {
    1: (Fault.UNKNOWN, "Meta failed"),
    2: (Fault.OFFLINE, "Meta is down for now"),
    3: _NO_PERMISSION,
    4: (Fault.THROTTLED, "the app's call limit is reached"),
    10: _NO_PERMISSION,
    **dict.fromkeys(range(200, 300), _NO_PERMISSION),
    368: (Fault.RESTRICTED, "Meta has blocked the account for a breach of its policies"),
    80007: (Fault.THROTTLED, "the business account's rate limit is reached"),
    130429: (Fault.THROTTLED, "the number's throughput is used up"),
    130497: (Fault.RESTRICTED, "Meta bars the account from writing to this person's country"),
    131000: (Fault.RETRY, "Meta could not send it"),
    131005: _NO_PERMISSION,
    131016: (Fault.OFFLINE, "Meta is down for now"),
    131026: (Fault.PERMANENT, "it cannot be delivered to this person"),
    131030: (Fault.RESTRICTED, "this person is not on the test number's list of recipients"),
    131031: (Fault.RESTRICTED, "Meta has locked the account"),
    131037: (Fault.RESTRICTED, "the number's display name is not approved"),
    131042: (Fault.RESTRICTED, "the account's payment method has a problem"),
    131045: (Fault.RESTRICTED, "the number's registration has a fault"),
    131047: (Fault.WINDOW_CLOSED, "the person has not written in the last 24 hours"),
    131048: (Fault.RESTRICTED, "Meta limits this number after reports of spam"),
    131053: (Fault.PERMANENT, "Meta refused the file's type or size"),
    131056: (Fault.CHAT_THROTTLED, "too many messages to this person"),
    131057: (Fault.OFFLINE, "the account is under maintenance"),
    131062: (Fault.PERMANENT, "this kind of message cannot go to a user id"),
    131064: (Fault.RESTRICTED, "Meta limits the account for misclassified templates"),
    133010: (Fault.OFFLINE, "the number is not registered with the Cloud API"),
}


@frozen
class ErrorData:
    details: str = ""


@frozen
class Error:
    code: float | None = None
    error_subcode: float | None = None
    is_transient: bool = False
    title: str = ""
    message: str = ""
    error_data: ErrorData = ErrorData()


@frozen
class Failure:
    error: Error = Error()


class NoSuchNumber(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.OFFLINE, "Meta shows this token no such phone-number id")


def read_error(status: int, body: Any, *private: str) -> GatewayError:
    """The meaning of a reply that is not 2xx. Its reason quotes none of the *private* texts."""
    error = structure_or_empty(body, Failure).error
    code = error.code
    if code in _BAD_TOKEN or (status == 401 and code not in _CODES):
        return KeyRejected()
    if (code, error.error_subcode) == _NO_SUCH_OBJECT:
        return NoSuchNumber()
    if code in _CODES:
        return GatewayError(*_known(code))
    if status == 429:
        fault = Fault.THROTTLED
    elif status < 500 and error.is_transient:
        fault = Fault.RETRY
    else:
        # With no code, a 403 is a proxy's and not about this message.
        fault = Fault.OFFLINE if status == 403 and code is None else status_fault(status)
    return GatewayError(fault, f"Meta answered HTTP {status}{_words(error, *private)}")


def read_failure(error: Error) -> tuple[Fault, str]:
    """The meaning of the error in a failed status."""
    if (code := error.code) not in _CODES:
        return Fault.PERMANENT, f"Meta could not deliver it{_words(error)}"
    fault, reason = _known(code)
    # It certainly did not go out. And Meta did take it, so the try counts, or it could go round for hours.
    return Fault.RETRY if fault in (Fault.UNKNOWN, Fault.OFFLINE) else fault, reason


def _known(code: float | None) -> tuple[Fault, str]:
    fault, meaning = _CODES[code]
    return fault, f"{meaning} (error {code:.0f})"


def _words(error: Error, *private: str) -> str:
    code, words = error.code, error.error_data.details or error.message or error.title
    return (f": {quotable(words, *private)}" if words else "") + (f" (error {code:.7g})" if code else "")
