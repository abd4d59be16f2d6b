"""Admin commands for talking to a customer through the bot's number."""

import re

from nursery_tasks.chat import handover
from nursery_tasks.chat.admin.command import Call, WrongArguments
from nursery_tasks.chat.admin.people import SQL, account_named
from nursery_tasks.runtime.bad_input import BadInput
from nursery_tasks.runtime.text import clean
from nursery_tasks.whatsapp import ids

_MOST_WORDS_IN_A_PHONE = 7


async def say(call: Call) -> str:
    account_id, words = await _addressee(call)
    # The text as it was typed, with its line breaks: all that follows ADMIN, SAY and the person.
    text = "".join(clean(call.text).split(maxsplit=2 + words)[2 + words :]).strip()
    if not text:
        raise WrongArguments
    heard = await handover.say_to(call.connection, account_id, text, call.settings)
    return f"On its way to #{account_id}." + " ADMINS is empty, so the bot will answer them." * (not heard)


async def done(call: Call) -> str:
    account_id = await account_named(call, call.words)
    if not await handover.end(call.connection, account_id):
        raise BadInput(f"The bot has the chat with #{account_id} already. ADMIN STATUS lists yours.")
    return f"The bot answers #{account_id} again."


async def _addressee(call: Call) -> tuple[int, int]:
    """Also how many words name them. A phone may have spaces, and the text may begin with a number."""
    if call.words and re.fullmatch("#[0-9]+", call.words[0]):
        return await account_named(call, call.words[:1]), 1
    readings = {
        alias: count
        for count in range(min(len(call.words), _MOST_WORDS_IN_A_PHONE), 0, -1)
        if (alias := ids.from_typed(" ".join(call.words[:count])))
    }
    known = [
        count
        for alias, count in readings.items()
        if await call.connection.fetch(SQL["find"], None, ids.spellings([alias]))
    ]
    if not readings:
        raise WrongArguments
    if not known:
        raise BadInput("Nobody with that number has written to the bot. ADMIN STATUS lists who waits.")
    if len(known) > 1:
        raise BadInput("I cannot tell where the phone number ends. Name them by their #number.")
    return await account_named(call, call.words[: known[0]]), known[0]
