"""The bridge's frames and answers as our values. No I/O."""

from typing import Any

from attrs import frozen

from nursery_tasks.runtime.payloads import structure_or_empty
from nursery_tasks.runtime.text import one_line
from nursery_tasks.whatsapp.gateway import (
    MAX_ID,
    Ack,
    Event,
    Fault,
    GatewayError,
    LinkChange,
    LinkState,
    Skipped,
)
from nursery_tasks.whatsapp.gateways.baileys import Message, read_inbound
from nursery_tasks.whatsapp.gateways.faults import quotable, refusal
from nursery_tasks.whatsapp.gateways.pairing import Step

NOT_PAIRED = LinkChange(LinkState.UNPAIRED, "no phone is linked; run `leadline pair`")

_LINKS = {
    "open": LinkChange(LinkState.WORKING),
    "connecting": LinkChange(LinkState.CONNECTING, "connecting to WhatsApp"),
    "full": LinkChange(LinkState.CONNECTING, "the spool is full; new messages wait at WhatsApp"),
    "pairing": LinkChange(LinkState.UNPAIRED, "waiting for the phone to scan the code"),
    "unpaired": NOT_PAIRED,
    "logged_out": LinkChange(LinkState.UNPAIRED, "the phone logged this device out; run `leadline pair`"),
    "damaged": LinkChange(LinkState.UNPAIRED, "the saved login is damaged; run `leadline pair`"),
}
_CLOSES: dict[float | None, str] = {
    403: "WhatsApp forbids this account, which may be banned",
    405: "WhatsApp refuses this version of its web client; see WHATSAPP_WEB_VERSION",
    408: "WhatsApp cannot be reached, or does not answer",
    411: "WhatsApp says that the phone does not support linked devices",
    440: "another program is using a copy of this login",
}
_STEPS = {"open": Step.LINKED, "pairing": Step.AWAITS_PHONE, "connecting": Step.STARTING, "full": Step.LINKED}
_FAULTS = {"offline": Fault.OFFLINE, "failed": Fault.RETRY}


@frozen
class Frame:
    """An event, a status, or the answer to a call."""

    event: str = ""
    ticket: str = ""
    message: Message = Message()
    state: str = ""
    code: float | None = None
    qr: str = ""
    id: str = ""
    delivered: bool = False
    result: Any = None  # its class depends on the call
    problem: Any = None  # One that cannot be read is still a problem.


@frozen
class Problem:
    kind: str = ""
    code: float | None = None
    text: str = ""
    until: str = ""


def read_event(frame: Frame) -> Event:
    match frame.event:
        case "message":
            return read_inbound(frame.message)
        case "status":
            return read_link(frame)
        case "ack":
            return _read_ack(frame)
        case "":
            return Skipped("malformed")
        case _:
            return Skipped("unknown_event")


def read_link(status: Frame) -> LinkChange:
    state, why = status.state, why_closed(status)
    if state == "stopped":
        return LinkChange(LinkState.UNPAIRED, f"{why}; `leadline pair` tries again")
    if state == "connecting" and why:
        return LinkChange(LinkState.CONNECTING, f"{why}; reconnecting")
    return _LINKS.get(state, _LINKS["connecting"])


def read_step(status: Frame) -> Step:
    return _STEPS.get(status.state, Step.ENDED)


def why_closed(status: Frame) -> str:
    code = status.code
    return f"{_CLOSES.get(code, 'the connection to WhatsApp closed')} (code {code:g})" if code else ""


def read_problem(raw: Any, *private: str) -> GatewayError:
    """Its reason quotes none of the *private* texts."""
    problem = structure_or_empty(raw, Problem)
    kind, code = problem.kind, problem.code
    words = quotable(problem.text, *private)
    if kind != "refused":
        return GatewayError(_FAULTS.get(kind, Fault.UNKNOWN), words or "the bridge gave no reason")
    if refused := refusal(words, [code]):
        until = one_line(problem.until, len("2000-01-01T00:00")).replace("T", " ")
        return GatewayError(refused.fault, f"{refused}, until {until} UTC") if until else refused
    passing = code is not None and (code == 408 or code >= 500)
    fault = Fault.OFFLINE if code == 503 else Fault.RETRY if passing else Fault.PERMANENT
    return GatewayError(fault, f"WhatsApp answered error {code or 0:g} {words}".strip())


def _read_ack(frame: Frame) -> Ack | Skipped:
    if not (id := one_line(frame.id, MAX_ID)):
        return Skipped("malformed")
    if frame.problem:
        error = read_problem(frame.problem)
        return Ack(id, fault=error.fault, reason=str(error))
    return Ack(id, delivered=frame.delivered)
