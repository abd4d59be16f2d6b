"""Valid inputs, for the mutations to start from."""

import csv
import datetime
import io
import json
from pathlib import Path

import xlsxwriter

from tests.fakes import cloud, overture, sources, waha_shapes
from tests.fakes.provider import business
from tests.fakes.waha import ENGINES

_TESTS = Path(__file__).parents[1]
_PHONE = "15555550101"

TIMES = [
    *("Monday", "weekday at 7:30", "2 weeks", "month on the 15th", "15 minutes", "6h", "day at 9pm"),
    *("every Monday and Thursday at 8", "cada lunes a las 9", "toda segunda às 8h30", "tous les lundis à 9h"),
    *("jeden Montag um 8 Uhr", "كل يوم اثنين الساعة ٨", "every month on the last day", "alle 2 Wochen"),
]
CRONS = ["0 8 * * 1", "*/15 8-17 1,15 JAN-JUN MON-FRI", "0 0 L * *", "30 2 * * 5#3", "0 9 LW 2 5L", "@daily"]
REQUESTS = [
    *(
        json.loads(line)["text"]
        for path in sorted(_TESTS.glob("benchmarks/requests/*.jsonl"))
        for line in path.read_text().splitlines()[::6]
    ),
    "50 dentists in 80302, 80303 with emails, 4.5 stars and at least 20 reviews, no chains",
    "gyms within 5 km of 40.0176,-105.2797 as csv, columns name, phone, email",
    "cafes in 80301-80305 without a website, for hubspot",
    "plumbers within 10 miles of LS1 4AP, under 100 reviews",
    "20 dentistas en Madrid con correo y más de 4,5 estrellas",
    "30 padarias em São Paulo sem site, raio de 3 km",
    "10 boulangeries à Lyon avec au moins 50 avis",
    "25 Zahnärzte in 10117 Berlin im Umkreis von 2,5 km mit E-Mail",
    "٢٠ مطاعم في الدار البيضاء",
    "bars near https://maps.google.com/?q=40.0176,-105.2797",
    *(f"dentists in 80302 every {times}" for times in TIMES[:7]),
    *(f"dentists in 80302 {times}" for times in TIMES[7:]),
]
COMMANDS = [
    *("START", "stop 12", "cancel schedule #12", "ORDERS 12", "resend #3", "2", "more", "top 5", "status"),
    *("stop all", "ayuda", "parar 3", "aide", "hilfe", "مساعدة", "balance", "human", "same in Denver", "👍"),
]
ADMIN_COMMANDS = [
    *("HELP", "STATUS", "LIMIT 2", "WORKERS 10", "PAUSE", "RESUME", "QUEUE", "CANCEL 12", "CANCEL #1"),
    *(f"SAY +{_PHONE} hello", "DONE #1", "INVITE acme 30d", "REVOKE 1", f"USERS {_PHONE}", "USAGE 30"),
    *("QUOTA #1 5 Europe/Berlin", f"QUOTA {_PHONE} 5", f"BLOCK {_PHONE}", "UNBLOCK #1", "RETRY acme"),
    *("CREDIT acme 500", "CREDIT acme -5", "CONSOLE REVOKE"),
]
COLUMNS = ["name, phone, email", "Name;Other e-mails;Time zone", "nombre y teléfono"]
TERRITORIES = [
    "80302, 80303; 02134-1234\n80301-80305; 803*",
    "Boulder, CO; Travis County, TX; Colorado",
    "LS1 4AP, SW1A, M5V 2T6, 1012 AB, 01310-100",
    "10 km around Boulder, CO",
]

CLIENTS = [
    'client,territory,country\nacme,"80302, 80303",US\nCafé Müller,10117,DE\nbolt,2134,US\n',
    "Clients in May\n\nname;town;state\nacme;Boulder;CO\nnorth;Austin;Texas\nTotal;2;\n",
    "client\tcounty\tstate\nacme\tBoulder\tCO\n",
]
QUERIES = [
    "query,client,city,state,zip,country,latitude,longitude\n"
    'dentists,acme,Boulder,CO,80302,US,40.0176,-105.2797\n"bars, pubs",acme,Boston,MA,2134,,,\n',
    'sep=;\nquery;region;location\ncafés;DE;"52.52, 13.40"\n"family dentist" in Boulder;US;\n',
    "dentists in Boulder\n# a remark\ncafés in 80302\n",
]
SUPPRESSION_LISTS = [
    *(path.read_text() for path in sorted(_TESTS.glob("ledger/crm/*.csv"))),
    "acme.test\njo@gmail.com\n+1 303-555-0101\nhttps://müller.test:8080/a?b=1\n",
]
SETTINGS = [
    "PLACES_SOURCE=serper\nSCRAPER_API_KEY='abc123'\nMAX_CONCURRENCY=12\nPRICE_PER_CALL=0.003\nCURRENCY=EUR\n",
    "export PLACES_SOURCE=overture\nTIME_ZONE=Europe/Berlin\nLANGUAGE=de\nDEFAULT_COUNTRY=DE\nBOT_NAME=Mia\n",
    "PLACES_SOURCE=overture\nDATABASE_URL=postgresql://me:secret@127.0.0.1:5432/db?sslmode=require&connect_timeout=5\n",
    f"PLACES_SOURCE=overture\nADMINS={_PHONE}\nHTTP_LISTEN=127.0.0.1:8080\nSTATE_DIRECTORY=~/state\n",
    "EXTERNAL_API_URL=http://127.0.0.1:9/search\nSCRAPER_API_KEY=abc\nAPI_CALL_DELAY=100\nSEARCH_CACHE_DAYS=0.5\n",
    "PLACES_SOURCE=overture\nCONSOLE_URL=https://leads.example\nEMAILS_ALLOW_HOSTS=127.0.0.1\nTEXTS_FILE=~/a.toml\n",
    "PLACES_SOURCE=overture\nWHATSAPP_URL=http://[::1]:3000\nWHATSAPP_API_KEY=abc\nWHATSAPP_INSTANCES=one,two\n",
]
TEXTS_FILES = [
    'thanks = "🙏"\n\n[en]\nwelcome = "Hi, {bot_name} here."\nsummary = """Here are {count}: {request}."""\n',
    "[es]\nbot_name = 'Mía de Acme'\nconfirm = \"{request}. Responde START \\u00a1ya! 1\"\n",
    "thanks = [1]\nhelp = { a = 1 }\n",
]

PAGES = [
    '<html><head><meta charset="utf-8"><title>Acme</title><base href="/a/"></head><body>'
    '<a href="mailto:jo%40acme.test?subject=Hi">Write</a> desk [at] acme [dot] test &#105;nfo&#64;acme.test'
    '<a href="/contact?page=2">Contact</a><a href="https://www.facebook.com/profile.php?id=123">f</a>'
    '<form><input type="email"><textarea></textarea></form></body></html>',
    '<a class="__cf_email__" data-cfemail="422823022321">x</a>'
    '<a href="/cdn-cgi/l/email-protection#42282302">y</a>'
    '<script type="application/ld+json">{"email": "jo\\u0040acme.test",'
    '"sameAs": ["https://x.com/acme"]}</script>'
    "<script>document.write('jo' + '\\x40' + String.fromCharCode(97,99) + atob('bWUudGVzdA=='))</script>",
    '<meta http-equiv="refresh" content="0; url=https://müller.test:443/b">'
    '<iframe src="//acme.test/c"></iframe>'
    '<span style="direction:rtl;unicode-bidi:bidi-override">tset.emca@oj</span><!-- al@acme.test -->'
    "<a href=\"javascript:linkTo_UnCryptMailto('nbjmup+kpAbdnf/uftu', 1)\">Impressum</a>",
]
ROBOTS = [
    "User-agent: *\nDisallow: /a*b$\nAllow: /%7Ea\nCrawl-delay: 2.5\nRequest-rate: 1/5s 0100-0200\n"
    "Visit-time: 0600-0845\n\nUser-agent: leadline\nDisallow: http://[::1]/c\nSitemap: https://acme.test/s.xml\n"
]

_RING = [[-105.3, 40.0], [-105.2, 40.0], [-105.2, 40.1], [-105.3, 40.1], [-105.3, 40.0]]
_HOLE = [[-105.26, 40.04], [-105.24, 40.04], [-105.25, 40.06]]
OUTLINES = [
    {"type": "Polygon", "coordinates": [_RING, _HOLE]},
    {
        "type": "FeatureCollection",
        "crs": {"properties": {"name": "EPSG:4326"}},
        "features": [
            {"type": "Feature", "geometry": {"type": "MultiPolygon", "coordinates": [[_RING], [_HOLE]]}},
            {"type": "GeometryCollection", "geometries": [{"type": "Point", "coordinates": [1, 2]}]},
        ],
    },
]
_FEATURE = overture.feature(
    "Café Dental",
    alternates=["orthodontist"],
    emails=["jo@acme.test"],
    socials=["https://www.facebook.com/123"],
    brand={"names": {"primary": "Acme"}},
)
OVERTURE = [
    _FEATURE,
    {"type": "FeatureCollection", "features": [_FEATURE]},
    _FEATURE
    | {"properties": {"names.primary": "Acme", "brand.names": '{"primary": "A"}', "phones": "['1']"}},
]

_SAID = [
    waha_shapes.Said("A1", f"{_PHONE}@c.us", "dentists in 80302", 1_800_000_000, **details)
    for details in (
        {"alias": "123456@lid"},
        {"group": "120363000000000001@g.us", "disappearing": True},
        {"pin": (40.0, -105.2), "live": True},
        {"media": True},
        {"quotes": "B2"},
        {"reacts_to": "B2"},
        {"edits": "B2"},
    )
]
_BAILEYS = [
    waha_shapes.message_payload("NOWEB", said)["_data"] | {"messageTimestamp": said.timestamp}
    for said in _SAID
]
WAHA = [
    {"event": event, "session": "default", "payload": payload}
    for event, payload in [
        *(("message", waha_shapes.message_payload(engine, said)) for engine in ENGINES for said in _SAID),
        ("message.edited", waha_shapes.message_payload("GOWS", _SAID[-1]) | {"editedMessageId": "B2"}),
        ("message.ack", waha_shapes.ack_payload(f"{_PHONE}@c.us", "B2", -1)),
        ("session.status", {"status": "WORKING", "engine": {"engine": "GOWS"}}),
        ("session.status", {"status": "FAILED"}),
    ]
]
EVOLUTION = [
    [name, {"instance": "default", "data": data}]
    for name, data in [
        *(("messages.upsert", message) for message in _BAILEYS),
        ("messages.update", {"keyId": "B2", "fromMe": True, "status": "ERROR", "remoteJid": _PHONE}),
        ("connection.update", {"state": "close"}),
    ]
]
BUILTIN = [
    *({"event": "message", "ticket": "1", "message": message} for message in _BAILEYS),
    {"event": "status", "state": "stopped", "code": 403},
    {"event": "ack", "id": "B2", "problem": {"kind": "refused", "code": 463, "text": "no", "until": "2030"}},
]
CLOUD = [
    *(
        cloud.message_from(_PHONE, "hi", id="wamid.A1", timestamp=1_800_000_000, **details)
        for details in (
            {"alias": "US.123@lid", "name": "Ana"},
            {"pin": (40.0, -105.2)},
            *({about: "wamid.B2"} for about in ("quotes", "reacts_to", "edits")),
        )
    ),
    cloud.envelope(
        statuses=[
            {
                "id": "wamid.B2",
                "status": "failed",
                "biz_opaque_callback_data": "12",
                "errors": [{"code": 131047, "title": "Late", "error_data": {"details": "Too late"}}],
            }
        ]
    ),
]
GATEWAY_ERRORS = [
    {
        "statusCode": 500,
        "exception": {"message": "rate-overlimit", "data": 429, "output": {"statusCode": 463}},
    },
    {"status": 400, "response": {"message": ["Connection Closed", {"exists": False, "jid": _PHONE}]}},
    {"error": {"code": 131056, "error_subcode": 33, "message": "Slow", "error_data": {"details": "Pair"}}},
]

_BUSINESS = business("Café Dental", working_hours={"Monday": ["9 AM–5 PM"]}, emails=["jo@acme.test"])


def replies(stand_in):
    """A page of results and two errors, as one of ``tests.fakes.sources`` writes them."""
    fake = stand_in(None)
    if stand_in is sources.FirstProvider:
        return [{"status": "ok", "data": [_BUSINESS]}, json.loads(fake.error_in_a_200("Busy").body)]
    asked = {"query": "dentists", "offset": 0}
    pages = [fake.listing([fake.record(_BUSINESS) for _ in range(count)], asked) for count in (1, 2)]
    return [json.loads(reply.body) for reply in (*pages, fake.no_credit(), fake.error_in_a_200("Busy"))]


def workbook(text):
    """The CSV *text*, beside a sheet with every other kind of cell."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True, "strings_to_numbers": True}) as book:
        book.set_properties({"created": datetime.datetime(2026, 1, 1)})
        sheet, odd = book.add_worksheet(), book.add_worksheet()
        for number, row in enumerate(csv.reader(io.StringIO(text))):
            sheet.write_row(number, 0, row)
        odd.merge_range("A1:A2", "merged")
        odd.write_row("B1", [True, "=1+1"])
        for column, shape in enumerate(["yyyy-mm-dd", "hh:mm", "[h]:mm"], 1):
            odd.write_number(1, column, 46000.5, book.add_format({"num_format": shape}))
    return file.getvalue()
