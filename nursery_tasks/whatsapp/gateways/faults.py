"""What a failure means, whichever gateway reports it.

Gateways answer 500 whatever WhatsApp said, so the error's text decides. Pass only the error's own
fields: a body may echo the request, and a client may well write "rate limit" in a message.
"""

import re
from collections.abc import Collection

from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp.gateway import Fault, GatewayError
from nursery_tasks.whatsapp.ids import canonical, masked

# A bare 429 or 463 in the text may be part of a phone number or an id.
_CODE = re.compile(r"\b(?:error|status|code)[ :]{1,2}(\d{3})\b", re.IGNORECASE)
_RATE_LIMIT = re.compile(r"rate-overlimit|too many requests|rate limit", re.IGNORECASE)
_RESTRICTIONS = {
    463: "WhatsApp restricts this account, or bars it from writing to this contact (error 463)",
    475: "this account has used up WhatsApp's quota of new chats (error 475)",
}
_URL = re.compile(r"\b(?:http|ws)s?://\S+", re.IGNORECASE)
_MAX_REASON = 160


def refusal(text: str, codes: Collection[float | None]) -> GatewayError | None:
    """The restriction or rate limit that an error shows, if any.

    *codes* holds the HTTP status and the numbers in the error's status and data fields.
    """
    found = {*codes, *map(int, _CODE.findall(text))}
    for code, reason in _RESTRICTIONS.items():
        if code in found:
            return GatewayError(Fault.RESTRICTED, reason)
    if 429 in found or _RATE_LIMIT.search(text):
        return GatewayError(Fault.THROTTLED, "rate limit reached")
    return None


def status_fault(status: int) -> Fault:
    """What an HTTP status means when the body says nothing that we know."""
    # A redirect, 404 or 405 is a wrong address or a missing session, which is no message's fault.
    if status < 400 or status in (404, 405, 503):
        return Fault.OFFLINE
    if status == 408:
        return Fault.RETRY
    return Fault.PERMANENT if status < 500 or status == 501 else Fault.UNKNOWN


def checked_recipient(chat: str) -> str:
    # A message to status@broadcast would be published as a story.
    if canonical(chat) != chat:
        raise GatewayError(Fault.PERMANENT, "the recipient is neither a person nor a group")
    return chat


def quotable(text: str, *private: str) -> str:
    """A gateway's own words made fit for a log: short, with no URL, phone number or *private* text."""
    for secret in filter(None, private):
        text = text.replace(secret, "...")
    return masked(_URL.sub("...", one_line(text, 4096)))[:_MAX_REASON]
