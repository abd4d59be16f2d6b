"""What Evolution's error bodies mean. No I/O.

The status says little: a rate limit comes as 400, 404 or 500. A 400 also comes when Evolution fails to
store a message that it has already sent. So only an error known to come before the send allows another try.
"""

import re
from typing import Any

from attrs import field, frozen

from nursery_tasks.runtime.payloads import Strings, key, structure_or_empty
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, KeyRejected
from nursery_tasks.whatsapp.gateways.faults import quotable, refusal, status_fault

# WhatsApp's and Baileys' errors are a few words. The database's are long, and quote the message.
_BRIEF = re.compile(r".{1,120}")
_NO_INSTANCE = re.compile(r'The ".*" instance does not exist')
_NO_GROUP = re.compile(r"Error: (?:item-not-found|forbidden|not-authorized)")
_BEFORE_THE_SEND = {
    re.compile(r"(?:Error: )?Connection Closed"): Fault.OFFLINE,
    re.compile(r".* of undefined \(reading '(?:onWhatsApp|waUploadToServer)'\)"): Fault.OFFLINE,  # no socket
    re.compile(r"(?:Error: )?Media upload failed on all hosts"): Fault.RETRY,
    re.compile(r"\[object Object\]"): Fault.RETRY,  # the look-up of a group failed
    re.compile(r"Text is required|Owned media must be a url or base64"): Fault.PERMANENT,
}


@frozen
class Recipient:
    exists: bool = True
    jid: str = ""


@frozen
class Response:
    """Its ``message`` is a text, or a list of texts, recipients or lists of validation errors."""

    message: Strings = field(factory=lambda: Strings([]))
    recipients: list[Recipient] = field(factory=list, metadata=key("message"))
    nested: list[Strings] = field(factory=list, metadata=key("message"))


@frozen
class Failure:
    code: str = ""
    response: Response = Response()


class NoInstance(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.OFFLINE, "Evolution has no such instance; run `leadline pair`")


class NoGroup(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.PERMANENT, "the group does not exist, or this account is not in it")


class SocketOff(GatewayError):
    def __init__(self) -> None:
        super().__init__(Fault.OFFLINE, "Evolution offers no WebSocket; start it with WEBSOCKET_ENABLED=true")


def read_error(status: int, body: Any, *private: str) -> GatewayError:
    """The meaning of a reply that is not 2xx. Its reason quotes none of the *private* texts."""
    if status == 401:
        return KeyRejected()
    failure = structure_or_empty(body, Failure)
    if failure.code == "LICENSE_REQUIRED":
        return GatewayError(Fault.OFFLINE, "Evolution's licence is not activated; open its /manager page")
    if stranger := next((one for one in failure.response.recipients if not one.exists), None):
        if stranger.jid.endswith("@lid"):
            return GatewayError(Fault.PERMANENT, "Evolution cannot write to this hidden id; 2.4 can")
        return GatewayError(Fault.PERMANENT, "the number is not on WhatsApp")

    texts = list(failure.response.message)
    brief = list(filter(_BRIEF.fullmatch, texts))
    if refused := refusal("\n".join(brief), [status]):
        return refused
    if status == 404 and any(map(_NO_INSTANCE.fullmatch, brief)):
        return NoInstance()
    if status == 404 and any(map(_NO_GROUP.fullmatch, brief)):
        return NoGroup()
    known = (fault for pattern, fault in _BEFORE_THE_SEND.items() if any(map(pattern.fullmatch, brief)))
    if not (fault := next(known, None)):
        if status == 400 and texts:
            fault = Fault.UNKNOWN
        else:  # A 403 comes from a proxy, or for a name that is taken.
            fault = Fault.OFFLINE if status == 403 else status_fault(status)
    texts += [text for part in failure.response.nested for text in part]
    # A database error's later lines quote the message, escaped so that it cannot be found and hidden.
    words = quotable(texts[0].partition("\n")[0], *private) if texts else ""
    return GatewayError(fault, f"Evolution answered HTTP {status}" + (f": {words}" if words else ""))
