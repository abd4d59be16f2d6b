"""What a message says about the file: its format and its columns. The words are model-written."""

import re

from nursery_tasks.chat.wording import pattern, shadow
from nursery_tasks.orders.request import Column

_COLUMN_WORDS = {
    Column.NAME: r"(?:business |company )?names?|business|company|nombres?|nomes?|noms?|(?:ال)?اسم",
    Column.CATEGORY: r"categor(?:y|ies?|ias?)|types?|rubro|(?:ال)?(?:فئه|تصنيف)",
    Column.PHONE: r"""(?:tele)?phones?(?: numbers?)?|telefon[oe]s?|tel|numeros?(?: de tele(?:ph|f)on[eo])?
        |(?:رقم )?(?:ال)?هاتف""",
    Column.EMAIL: r"""(?:adresses? )?(?:e-? ?)?mails?(?: address(?:es)?)?|correos?(?: electronicos?)?
        |courriels?|(?:ال)?(?:بريد(?: (?:ال)?الكتروني)?|ايميل)""",
    Column.WEBSITE: r"""web ?sites?|(?:sitios?|sites?|paginas?)(?: web| internet)?|web|url
        |(?:ال)?موقع(?: (?:ال)?الكتروني)?""",
    Column.ADDRESS: r"add?ress(?:es?)?|direccion(?:es)?|enderecos?|(?:ال)?عنوان",
    Column.CITY: r"cit(?:y|ies)|towns?|ciudad(?:es)?|cidades?|villes?|(?:ال)?مدينه",
    Column.POSTCODE: r"""post(?:al)? ?codes?|zips?(?: ?codes?)?|cod(?:igo|e) postal|cep
        |(?:ال)?رمز (?:ال)?بريدي""",
    Column.RATING: r"ratings?|stars|calificacion|valoracion|nota|avaliacao|etoiles|(?:ال)?تقييم",
    Column.REVIEWS: r"reviews?(?: count)?|resenas|opiniones|avaliacoes|avis|(?:ال)?(?:مراجعات|تقييمات)",
    Column.MAP: r"maps?(?: links?)?|links?|mapa|carte|(?:ال)?خريطه",
    Column.NOTE: r"notes?|notas|observacao|observacoes|remarques?|(?:ال)?ملاحظ(?:ه|ات)",
}
_COLUMNS = {column: pattern(rf"(?:{words})(?![\w-])") for column, words in _COLUMN_WORDS.items()}
_JOINT = pattern(r"(?:[ ,;/&+]|(?:and|y|e(?! ?-?mail)|et)(?= )|و)*")


def columns_in(text: str) -> tuple[tuple[Column, ...], list[str]]:
    """The columns that *text* lists, and the words in it that name none."""
    columns: list[Column] = []
    unknown: list[str] = []
    while text:
        found, text = _leading_columns(text)
        columns += found
        if stranger := re.search(r"[^ ,;]+", text):
            unknown.append(stranger[0])
        text = text[stranger.end() :] if stranger else ""
    return tuple(dict.fromkeys(columns)), unknown


def _leading_columns(text: str) -> tuple[list[Column], str]:
    """The columns that *text* begins with, and what follows them."""
    folded, end = shadow(text), 0
    columns: list[Column] = []
    while True:
        start = joint.end() if (joint := _JOINT.match(folded, end)) else end
        ends = {
            column: found.end() for column, words in _COLUMNS.items() if (found := words.match(folded, start))
        }
        if not ends:
            return columns, text[end:]
        columns.append(max(ends, key=ends.__getitem__))  # "adresse mail" is not "adresse"
        end = ends[columns[-1]]
