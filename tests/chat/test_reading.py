"""What kind of message it is. The examples are model-written."""

import pytest

from nursery_tasks.chat.parsing.commands import read_choice
from nursery_tasks.chat.parsing.intent import Draft, Intent, Note, Word, read, revise
from nursery_tasks.chat.parsing.wording import tidy

MESSAGES = {
    Word.GREETING: "hi|hiii|salam|bonjour 👋|👋|oi, tudo bem?|hola buenas tardes|السلام عليكم ورحمة الله",
    Word.HELP: "help|hlep|who is this?|hi, how does this work?|ayuda|como funciona|aide|مساعدة",
    Word.START: "start|Start.|strat|ok|oui|👍|👍🏽|yes please|Yep go ahead|sí|pode sim|oui vas-y|نعم|ابدأ",
    Word.NO: "no|nope|no thanks|not now|don't start|não|non merci|لا|👎",
    Word.STOP: "stop|STOP!!!|stpo|stoooop|cancle|please cancel my order|ok stop|no more|arrête|cancela|إلغاء",
    Word.STATUS: "??|؟|done yet|stauts|where's my file|don't stop|ya está?|já terminou?|c'est prêt ?",
    Word.MORE: "more|give me more|más|mais|encore|المزيد",
    Word.RESEND: "send again|i didn't get the file|mándamelo otra vez|manda de novo|renvoie le fichier stp",
    Word.CANT_OPEN: "cant open it|the file won't open|no puedo abrir el archivo|não abre|الملف لا يفتح",
    Word.THANKS: "thanks|ok thanks|thank you so much!|🙏|muchas gracias|valeu|merci beaucoup|شكرا جزيلا",
    Word.ORDER: "bus stop cafes|hi, dentists in 80302|start ups in austin|gyms|in springfield|springfield|"
    "no i meant illinois|MO|same for dallas|only ones without website|cafes 2km|80302|taxidermists",
    None: "|lol|kkkk|jajaja|mdr|هههه|😂|asdfgh|AB12-CD34|ok wait|smart|step|i am in a meeting|in a minute|"
    "what's in the file|thanks in advance|how much does it cost?|estoy en casa|my name is austin|now hiring|"
    "i have no website|happy birthday charlotte|https://shop.example/offer",
}


@pytest.mark.parametrize(
    ("text", "word"), [(text, word) for word, texts in MESSAGES.items() for text in texts.split("|")]
)
def test_the_kind_of_message(text, word):
    assert read(text, homes=("US",)).word is word


@pytest.mark.parametrize("text", ["2", " 2. ", "٢", "२", "#2", "2️⃣", "option 2", "the second one", "el 2"])
def test_a_choice(text):
    assert read(text, homes=()) == Intent(Word.CHOICE)
    assert read_choice(tidy(text)) == 2


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("hi", "en"),
        ("salam", "ar"),
        ("bonjour 👋", "fr"),
        ("olá", "pt"),
        ("hola, dentists 80302", "es"),
        ("dentistas en madrid", "es"),
        ("dentistas em lisboa", "pt"),
        ("مطاعم في الرباط", "ar"),
        ("ok", None),
        ("START", None),
        ("cancelar", None),
        ("restaurants 80302", None),
        ("cafes https://www.google.com/maps/search/cafes", None),
        ("cafes bing.com/maps?q=cafes", None),
        ("مطاعم https://www.google.com/maps/search/restaurants", "ar"),
        ("dentistas en madrid https://maps.google.com/?q=the+dentists", "es"),
    ],
)
def test_the_language_is_given_only_when_plain(text, language):
    assert read(text, homes=()).language == language


@pytest.mark.parametrize("scheme", ["https://", ""])
@pytest.mark.parametrize("host", ["share.google", "maps.app.goo.gl", "goo.gl/maps", "g.co/kgs", "g.page"])
def test_a_shared_link_with_no_position_asks_for_a_pin(scheme, host):
    text = f"{scheme}{host}/aBcD0123"
    assert read(text, homes=("US",)).word is Word.ORDER
    assert revise(Draft(), text, last=None, homes=("US",)).notes == (Note.LINK_UNREADABLE,)
