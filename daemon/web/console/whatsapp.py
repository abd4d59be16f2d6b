"""The instances' links, pairing, and the chats that the admins have."""

import re

import segno
from attrs import frozen

from config.gateways import GATEWAYS
from daemon.web.console.forms import BadFields, about
from daemon.web.console.pages import Action, Done, NotFound, Page, View, Visit, url
from nursery_tasks.chat import handover
from nursery_tasks.reports.people import Person, read_handovers, read_person
from nursery_tasks.send_pump.statistics import InstanceStatus, instance_statuses
from nursery_tasks.whatsapp import pairings

_MAX_CHATS = 100
# The gateways' texts are written for the shell. Here there is a button.
_SHELL_ADVICE = re.compile(r"(?:[;,] (?:then )?(?:run )?| Run )`leadline pair`(?: again| tries again)?")


@frozen
class InstancePath:
    name: str


@frozen
class ChatPath:
    account: int


@frozen
class Phone:
    phone: str


@frozen
class Answer:
    text: str


async def show_whatsapp(visit: Visit) -> View:
    settings = visit.settings
    return View(
        "whatsapp.html",
        instances=await instance_statuses(visit.database, settings.chat_instances),
        pairs=GATEWAYS[settings.gateway].pairs,
        pairings=await pairings.read_pairings(visit.database),
        handovers=await read_handovers(visit.database, _MAX_CHATS),
        for_page=_for_the_page,
    )


async def show_pairing(visit: Visit, path: InstancePath) -> View:
    instance = await _instance(visit, path)
    pairing = (await pairings.read_pairings(visit.database)).get(path.name)
    code = segno.make_qr(pairing.qr, error="L") if pairing and pairing.qr else None
    return View(
        "whatsapp_pairing.html",
        instance=instance,
        pairing=pairing,
        picture=code and code.svg_data_uri(light="#fff", omitsize=True),
        for_page=_for_the_page,
    )


async def pair_by_qr_code(visit: Visit, path: InstancePath) -> Done:
    return await _pair(visit, path, None)


async def pair_by_number(visit: Visit, path: InstancePath, form: Phone) -> Done:
    if not (digits := pairings.digits_of(form.phone)):
        raise BadFields(phone="Enter the number with its country code, such as +1 555 555 0100.")
    return await _pair(visit, path, digits)


async def stop_pairing(visit: Visit, path: InstancePath) -> Done:
    await pairings.withdraw(visit.database, path.name)
    return Done("Pairing has stopped.")


async def show_chat(visit: Visit, path: ChatPath) -> View:
    return View(
        "whatsapp_chat.html",
        person=await _person(visit, path),
        chat=next(iter((await read_handovers(visit.database, 1, path.account)).chats), None),
        messages=await handover.read_messages(visit.database, path.account),
    )


async def answer_chat(visit: Visit, path: ChatPath, form: Answer) -> Done:
    with about("text"):
        heard = await visit.once(
            bool, lambda connection: handover.say_to(connection, path.account, form.text, visit.settings)
        )
    to = url("/whatsapp/chats", path.account)
    return Done("" if heard else "On its way. ADMINS is empty, so the bot will answer them.", to)


async def end_chat(visit: Visit, path: ChatPath) -> Done:
    person = await _person(visit, path)
    ended = await visit.once(bool, lambda connection: handover.end(connection, path.account))
    text = f"The bot answers {person.name or person} again." if ended else "The bot had that chat already."
    return Done(text, url("/whatsapp"))


async def _pair(visit: Visit, path: InstancePath, phone: str | None) -> Done:
    await _instance(visit, path)
    await visit.database.transaction(pairings.ask, visit.settings, path.name, phone)
    return Done("", url("/whatsapp/instances", path.name))


async def _instance(visit: Visit, path: InstancePath) -> InstanceStatus:
    if path.name not in visit.settings.chat_instances or not GATEWAYS[visit.settings.gateway].pairs:
        raise NotFound("such instance to pair")
    return (await instance_statuses(visit.database, [path.name]))[0]


async def _person(visit: Visit, path: ChatPath) -> Person:
    if not (person := await read_person(visit.database, path.account)):
        raise NotFound("such person")
    return person


def _for_the_page(text: str) -> str:
    text = _SHELL_ADVICE.sub("", text).rstrip(".")
    return text and text[0].upper() + text[1:] + "." * (text[-1] != ":")


ROUTES = [
    Page("/whatsapp", show_whatsapp),
    Page("/whatsapp/instances/{name}", show_pairing),
    Page("/whatsapp/chats/{account}", show_chat),
    Action("/whatsapp/instances/{name}/qr", pair_by_qr_code),
    Action("/whatsapp/instances/{name}/number", pair_by_number),
    Action("/whatsapp/instances/{name}/stop", stop_pairing),
    Action("/whatsapp/chats/{account}/answer", answer_chat),
    Action("/whatsapp/chats/{account}/end", end_chat),
]
