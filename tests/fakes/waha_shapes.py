"""The JSON of each WAHA engine, composed from its documentation and source, not captured from a server."""

from attrs import frozen

ME = "15555550100@c.us"
ACK_NAMES = {-1: "ERROR", 0: "PENDING", 1: "SERVER", 2: "DEVICE", 3: "READ", 4: "PLAYED"}


@frozen
class Said:
    id: str
    sender: str
    text: str
    timestamp: int
    alias: str | None = None  # the sender's other id; WEBJS does not show it
    group: str | None = None
    name: str = "Ana"
    pin: tuple[float, float] | None = None
    live: bool = False
    media: bool = False
    disappearing: bool = False
    from_me: bool = False
    quotes: str | None = None  # each of these three is another message's id
    reacts_to: str | None = None  # with the text as its emoji
    edits: str | None = None  # with no text, the edit is encrypted

    @property
    def chat(self):
        return self.group or self.sender


def jid(id, device=""):
    """An id as the engines spell it inside ``_data``."""
    user, _, server = id.partition("@")
    return f"{user}{device}@{'s.whatsapp.net' if server == 'c.us' else server}"


def message_payload(engine, said):
    author = f"_{said.sender}" if said.group else ""
    payload = {
        "id": f"{str(said.from_me).lower()}_{said.chat}_{said.id}{author}",
        "timestamp": said.timestamp,
        "from": said.chat,
        "fromMe": said.from_me,
        "source": "api" if said.from_me else "app",
        "body": said.text or None,
        "to": None,
        "participant": said.sender if said.group else None,
        "hasMedia": said.media,
        "media": {"url": None, "mimetype": "image/jpeg"} if said.media else None,
        "ack": 2,
        "ackName": "DEVICE",
        "location": said.pin
        and {"latitude": str(said.pin[0]), "longitude": str(said.pin[1]), "live": said.live},
        "vCards": None,
        "replyTo": said.quotes and {"id": said.quotes},
    }
    if said.reacts_to:
        reaction = {"text": said.text, "messageId": f"true_{said.chat}_{said.reacts_to}"}
        payload |= {"body": None, "reaction": reaction}
    if said.edits:
        payload["editedMessageId"] = said.edits
    if engine == "WEBJS":
        body = "/9j/4AAQSkZJRgABAQAAAQABAAD" if said.pin else said.text
        return payload | {"to": ME, "body": body, "vCards": [], "_data": {"notifyName": said.name}}
    if said.disappearing:
        payload |= {"body": None, "location": None, "hasMedia": False}
    return payload | {"_data": (_gows_data if engine == "GOWS" else _noweb_data)(said)}


def ack_payload(chat, id, level):
    return {
        "id": f"true_{chat}_{id}" + (f"_{ME}" if chat.endswith("@g.us") else ""),
        "from": chat,
        "to": None,
        "participant": None,
        "fromMe": True,
        "ack": level,
        "ackName": ACK_NAMES[level],
    }


def send_result(engine, chat, id, text):
    full_id = f"true_{chat}_{id}"
    if engine == "GOWS":
        return {"id": full_id, "_data": {}}
    if engine == "WEBJS":
        return {"id": {"fromMe": True, "remote": chat, "id": id, "_serialized": full_id}, "body": text}
    return {
        "key": {"remoteJid": jid(chat), "fromMe": True, "id": id},
        "message": {"extendedTextMessage": {"text": text}},
        "messageTimestamp": "1798000001",
        "status": "PENDING",
    }


def _gows_data(said):
    info = {
        "ID": said.id,
        "Chat": jid(said.chat),
        "Sender": jid(said.sender, ":7"),
        "SenderAlt": jid(said.alias, ":7") if said.alias else "",
        "IsFromMe": said.from_me,
        "IsGroup": bool(said.group),
        "PushName": said.name,
    }
    return {"Info": info, "Message": _content(said)}


def _noweb_data(said):
    key = {"remoteJid": jid(said.chat), "fromMe": said.from_me, "id": said.id}
    if said.group:
        key["participant"] = jid(said.sender)
    if said.alias:
        key["participantAlt" if said.group else "remoteJidAlt"] = jid(said.alias)
    return {"key": key, "pushName": said.name, "message": _content(said)}


def referring(text, quotes=None, reacts_to=None, edits=None):
    """WhatsApp's own form of a message that is about another."""
    if quotes:
        return {"extendedTextMessage": {"text": text, "contextInfo": {"stanzaId": quotes}}}
    if reacts_to:
        return {"reactionMessage": {"key": {"id": reacts_to}, "text": text}}
    if text:
        return {
            "protocolMessage": {"type": 14, "key": {"id": edits}, "editedMessage": {"conversation": text}}
        }
    return {"secretEncryptedMessage": {"targetMessageKey": {"id": edits}, "secretEncType": 2}}


def _content(said):
    if said.quotes or said.reacts_to or said.edits:
        content = referring(said.text, said.quotes, said.reacts_to, said.edits)
    elif said.pin:
        kind = "liveLocationMessage" if said.live else "locationMessage"
        content = {kind: {"degreesLatitude": said.pin[0], "degreesLongitude": said.pin[1]}}
    elif said.media:
        content = {"imageMessage": {"mimetype": "image/jpeg", "caption": said.text}}
    elif said.disappearing:
        content = {"extendedTextMessage": {"text": said.text, "contextInfo": {"expiration": 86400}}}
    else:
        content = {"conversation": said.text}
    return {"ephemeralMessage": {"message": content}} if said.disappearing else content
