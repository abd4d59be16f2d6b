"""Words that ask for a list again and again."""

import random
import re

import pytest

from config.values import LANGUAGES
from nursery_tasks.chat.ordering_by_text import Asked, Unclear, read_every, read_recurring, read_request
from nursery_tasks.chat.parsing.intent import Draft, Intent, Word, read, revise, with_pin
from nursery_tasks.chat.parsing.repeat import LAST_DAY, Period, Repeat, repeat_of
from nursery_tasks.chat.texts import Texts, catalogue
from nursery_tasks.schedules.recurrence import Recurrence, read_cron
from tests.fakes.harness import settings_of

HOMES = ("US",)
MONDAY, WORKDAYS, DAILY = "0 8 * * 1", "0 8 * * 1,2,3,4,5", "0 8 * * *"


def drafted(*texts, last=None):
    draft = Draft()
    for text in texts:
        draft = revise(draft, text, last=last, homes=HOMES)
    return draft


def when(draft):
    recurrence = draft.repeat.recurrence
    return recurrence.cron + f" /{recurrence.stride}" * (recurrence.stride > 1)


@pytest.mark.parametrize(
    ("order", "readings"),
    [
        (
            "50 dentists in Denver",
            {
                "every Monday|weekly|each week|on Mondays|Mondays|EVERY MONDAY!|evry monday": MONDAY,
                "on a weekly basis|once a week|every Monday morning": MONDAY,
                "every week on Monday at 8 o'clock|every monday please": MONDAY,
                "every week starting Monday|starting Monday every week|every Monday starting Monday": MONDAY,
                "weekly, starting on Friday at 9|beginning Friday, weekly at 9": "0 9 * * 5",
                "cada semana a partir del viernes|ab Freitag jede Woche": "0 8 * * 5",
                "every weekday|on weekdays|every mon-fri|Monday to Friday|every business day": WORKDAYS,
                "every day except Saturday and Sunday|daily but not on weekends": WORKDAYS,
                "daily|every day|everyday|every morning|every Monday to Sunday": DAILY,
                "every Monday and Thursday at 5:30 pm|every thu, mon 17:30": "30 17 * * 1,4",
                "on Mondays, Wednesdays and Fridays": "0 8 * * 1,3,5",
                "every Friday to Monday": "0 8 * * 1,5,6,7",
                "every day at 12am|daily at midnight|every night at 12": "0 0 * * *",
                "every day at 12pm|everyday at noon": "0 12 * * *",
                "every evening|every day at 6 in the evening": "0 18 * * *",
                "every other week|every 2 weeks|fortnightly|every second Monday": f"{MONDAY} /2",
                "every 3 days": f"{DAILY} /3",
                "monthly|on the first of each month|every month on the 1st": "0 8 1 * *",
                "on the 1st and 15th of every month": "0 8 1,15 * *",
                "on the last day of the month|at the end of every month": "0 8 L * *",
            },
        ),
        (
            "dentistas en Santo Domingo",
            {
                "cada lunes|todos los lunes|los lunes|semanalmente|una vez a la semana": MONDAY,
                "de lunes a viernes|entre semana|cada día hábil": WORKDAYS,
                "cada mañana|a diario|todos los días": DAILY,
                "todos los lunes y jueves a las 9 de la noche": "0 21 * * 1,4",
                "el día 5 de cada mes": "0 8 5 * *",
                "cada 15 días": f"{MONDAY} /2",
            },
        ),
        (
            "dentistas em Curitiba",
            {
                "toda segunda|todas as segundas-feiras|toda semana": MONDAY,
                "todos os dias úteis|de segunda a sexta": WORKDAYS,
                "às segundas e quintas às 9h30": "30 9 * * 1,4",
                "todo dia 5|todo mês no dia 5": "0 8 5 * *",
            },
        ),
        (
            "dentistes à Lyon",
            {
                "tous les lundis|chaque semaine|le lundi|chaque lundi à 8h": MONDAY,
                "du lundi au vendredi|en semaine": WORKDAYS,
                "tous les jours à 6 heures du soir": "0 18 * * *",
                "le 1er de chaque mois|tous les mois": "0 8 1 * *",
                "toutes les deux semaines": f"{MONDAY} /2",
            },
        ),
        (
            "Zahnärzte in Leipzig",
            {
                "jeden Montag|wöchentlich|woechentlich|montags|immer montags um 8 Uhr": MONDAY,
                "werktags|von Montag bis Freitag": WORKDAYS,
                "montags und donnerstags um 9:15 Uhr": "15 9 * * 1,4",
                "jeden Monat am 15.|jeden 15. des Monats": "0 8 15 * *",
                "alle 2 Wochen": f"{MONDAY} /2",
            },
        ),
        (
            "مطاعم في الرباط",
            {
                "كل اثنين|أسبوعياً|كل أسبوع": MONDAY,
                "يومياً|كل يوم|كل صباح": DAILY,
                "كل يوم الإثنين والخميس الساعة ٩ مساء": "0 21 * * 1,4",
                "أول كل شهر|شهريا": "0 8 1 * *",
            },
        ),
    ],
)
def test_a_repeat_before_or_after_an_order_leaves_the_order_as_it_was(order, readings):
    plain = drafted(order)
    for typed, cron in readings.items():
        for words in typed.split("|"):
            for text in (f"{order} {words}", f"{order}, {words}", f"{words}, {order}", f"{order}\n{words}"):
                draft = drafted(text)
                assert draft.repeat and not draft.repeat.unclear, text
                assert (when(draft), draft.request, draft.unread) == (cron, plain.request, ()), text


@pytest.mark.parametrize(
    "words",
    [
        "twice a week|biweekly|every hour|every few days|regularly|quarterly|every 40 days|every 0 weeks",
        "every month on the 31st|on the first Monday of every month|every other Monday and Friday",
        "every Monday until March|every Monday for 4 weeks|every Monday at 8am EST|every Monday at 8 and 17",
        "every day starting Monday|every Friday starting Monday|starting tomorrow every week",
        "every month starting Monday|starting next Monday every week|every weekday starting Monday",
        "every Monday at 25|every Mondey|every January|every week except Friday",
        "per week|and keep sending new ones|every day from Monday|por semana|par mois|pro Woche",
        "dos veces por semana|de hora em hora|une semaine sur deux|zweimal pro Woche|كل ساعة",
    ],
)
def test_whatever_else_sounds_like_a_repeat_is_asked_about(words):
    for some in words.split("|"):
        draft = drafted(f"dentists in Denver {some}")
        assert draft.repeat and draft.repeat.unclear and draft.repeat.words == some
        assert (draft.ready, draft.request) == (False, drafted("dentists in Denver").request)


@pytest.mark.parametrize(
    ("text", "trade", "unread"),
    [
        ("weekly newspapers in Denver", "weekly newspapers", ()),
        ("monthly parking in Chicago", "monthly parking", ()),
        ("every dentist in Denver", "dentist", ()),
        ("every day spa in Denver", "day spa", ()),
        ("Sunday schools in Friday Harbor", "Sunday schools", ()),
        ("vets in Denver starting Monday", "vets", ("starting Monday",)),
        ("beginning yoga classes in Denver", "beginning yoga classes", ()),
        ("TGI Fridays in Denver", "TGI Fridays", ()),
        ("restaurants open every day in Denver", "restaurants", ("open every day",)),
        ("restaurants in Denver open on Sundays", "restaurants", ("open on Sundays",)),
        ("restaurants à Lyon ouverts tous les jours", "restaurants", ("ouverts tous les jours",)),
    ],
)
def test_trades_towns_and_opening_hours_are_no_repeat(text, trade, unread):
    draft = drafted(text)
    assert (draft.repeat, draft.request.trades, draft.unread) == (None, (trade,), unread)


@pytest.mark.parametrize(
    ("texts", "cron"),
    [
        (["send me a weekly list of new dentists in Denver"], MONDAY),
        (["schedule dentists in Denver", "every Monday"], MONDAY),
        (["dentists in Denver", "every Monday"], MONDAY),
        (["every Monday dentists in Denver at 9"], "0 9 * * 1"),
        (["every Monday", "dentists in Denver"], MONDAY),
        (["dentists every Monday", "Denver"], MONDAY),
        (["gyms in Denver every Monday", "dentists instead"], MONDAY),
        (["dentists in Denver every Monday", "at 9:30", "no, on Friday"], "30 9 * * 5"),
        (["dentists in Denver every Monday at 6pm", "monthly", "on the 15th"], "0 18 15 * *"),
        (["dentists in Denver every other week", "Friday"], "0 8 * * 5 /2"),
        (["dentists in Denver every day", "not on weekends"], WORKDAYS),
        (["dentists in Denver twice a week", "every Tuesday and Friday"], "0 8 * * 2,5"),
        (["dentists in Denver twice a week", "Tuesday and Friday"], "0 8 * * 2,5"),
        (["dentists in Denver every Monday", "no, just once please"], None),
        (["gyms in Reno every Monday", "dentists in Denver"], None),
    ],
)
def test_a_repeat_is_given_changed_and_dropped_over_several_messages(texts, cron):
    draft = drafted(*texts)
    assert draft.ready
    assert (draft.request, draft.repeat and when(draft)) == (drafted("dentists in Denver").request, cron)


@pytest.mark.parametrize("words", ["i want ", "do the same ", "no, ", "every ", "on monday "])
def test_words_typed_over_and_over_are_read_to_the_end(words):
    text = f"{words * 40}gyms in Reno daily"
    assert read(text, homes=HOMES).word is not Word.SCHEDULES
    assert drafted("vets in Denver every Monday", text).repeat


def test_a_pin_and_a_choice_keep_the_repeat():
    assert when(with_pin(drafted("cafes every Monday"), 40, -105)) == MONDAY
    assert when(drafted("cafes in Springfield every Monday", "1")) == MONDAY


@pytest.mark.parametrize("text", ["every Monday", "send me this every week", "lo mismo cada lunes"])
def test_a_repeat_alone_is_of_the_last_order(text):
    last = drafted("gyms in Reno").request
    draft = drafted(text, last=last)
    assert (draft.request, when(draft)) == (last, MONDAY)


@pytest.mark.parametrize(
    ("texts", "intent"),
    [
        (
            "SCHEDULES|my schedules|shedules|cancel my schedule|stop sending dentists every Monday",
            Intent(Word.SCHEDULES),
        ),
        (
            "STOP 12|cancel schedule #12|schedules end 12|cancelar 12|توقف ١٢",
            Intent(Word.SCHEDULES, schedule_id=12),
        ),
        ("stop all|cancel all my schedules|unsubscribe", Intent(Word.STOP, ends_all=True)),
        ("pause 12|pause the weekly list", Intent(Word.SCHEDULES)),
        ("delete schedule 12", Intent(Word.SCHEDULES, schedule_id=12)),
        ("remove 80304|para 80304", Intent(Word.ORDER)),
        ("I go to the gym every Monday", Intent()),
    ],
)
def test_the_commands(texts, intent):
    for text in texts.split("|"):
        found = read(text, homes=HOMES)
        assert (found.word, found.schedule_id, found.ends_all) == (
            intent.word,
            intent.schedule_id,
            intent.ends_all,
        ), text


@pytest.mark.parametrize("language", LANGUAGES)
def test_what_the_bot_says_of_a_repeat_reads_back_the_same(language):
    rng = random.Random(1)
    for _ in range(60):
        period, stride = rng.choice(list(Period)), rng.choice([1, 1, 2, 3])
        pool = {Period.DAY: [], Period.WEEK: range(1, 8), Period.MONTH: [LAST_DAY, *range(1, 29)]}[period]
        days = tuple(sorted(rng.sample(pool, (pool and (1 if stride > 1 else rng.randint(1, 3))) or 0)))
        repeat = Repeat(period, days, rng.randrange(24), rng.randrange(60), stride)
        words = Texts(language).repeat(repeat)
        assert drafted(f"dentists in Denver, {words}").repeat == repeat, words
        assert repeat_of(read_cron(repeat.recurrence.cron)) == Repeat(
            period, days, repeat.hour, repeat.minute
        )


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_examples_in_the_texts_work(language):
    def quoted(key):
        return re.findall(r'"([^"{]+)"', catalogue(language)[key].replace('"{words}"', ""))

    *repeats, once = quoted("ask_repeat")
    unclear = "dentists in Denver twice a week"
    found = [
        when(drafted(unclear, words)) for words in [*repeats, *quoted("help"), *quoted("schedules_none")]
    ]
    assert found == [DAILY, "0 9 * * 1,4", "0 8 15 * *", MONDAY, MONDAY]
    assert drafted(unclear, once) == drafted("dentists in Denver")
    assert read(*quoted("schedules_list"), homes=HOMES).ends_all
    stop = re.search(r"(\S+) \{number\}", catalogue(language)["schedules_list"])[1]
    assert read(f"{stop} 7", homes=HOMES).schedule_id == 7


@pytest.mark.parametrize("cron", ["*/5 * * * *", "0 8 * 1 *", "0 8 1 * 1", "0 8 * * MON#1"])
def test_a_cron_expression_may_say_more_than_a_repeat(cron):
    assert repeat_of(Recurrence(cron)) is None


def test_every_may_be_left_out_where_only_a_repeat_is_expected():
    typed = ["Monday", "week", "every Monday", "weekly", "mon 8:00"]
    assert {read_every(words) for words in typed} == {Recurrence(MONDAY)}
    for words in ("", "8:00", "Monday in Denver", "blue moon"):
        with pytest.raises(Unclear, match="when to run"):
            read_every(words)


async def test_a_single_order_refuses_a_repeat_and_a_schedule_reads_it(database):
    asked, settings = Asked("dentists in 80302 every Monday"), settings_of()
    with pytest.raises(Unclear, match='runs once, but "every Monday'):
        await read_request(database, asked, None, settings)
    request = await read_request(database, Asked("dentists in 80302"), None, settings)
    assert await read_recurring(database, asked, None, settings) == (request, Recurrence(MONDAY))
    with pytest.raises(Unclear, match='"twice a week"'):
        await read_recurring(database, Asked("dentists in 80302 twice a week"), None, settings)
