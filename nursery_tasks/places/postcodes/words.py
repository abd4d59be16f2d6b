"""Words that say what a number in an address is. The patterns expect text that went through `fold`."""

import re

from nursery_tasks.runtime.text import fold


def _any_of(words: str) -> str:
    return "|".join(re.escape(fold(word)).replace("_", r"\.? ?") for word in words.split())


# An underscore stands for an optional full stop and space.
_CODE_LABELS = _any_of(
    "cep c_p cap pin pin_code plz post_code postal_code zip zip_code code_postal codigo_postal индекс"
)
_NUMBER_LABELS = _any_of(
    "suite ste unit apt apartment flat room rm office shop store stall space lot plot floor level "
    "bldg tower erf building block blk house villa door gate booth dock trailer "
    "pmb drawer box pobox p_o p_o_b bag locker "
    "no nr num number n° km mile exit ext tel phone fax "
    "postfach postbus postboks postboksi b_p c_s tsa boite_postale case_postale casella_postale "
    "caixa_postal cx_postal apartado apartado_postal apdo casilla skrytka_pocztowa bureau local loja sala "
    "lote oficina of depto piso apto interior int а/я дом д офис кв ص_ب مكتب رقم"
)
_STREET_WORDS = _any_of(
    "street road rd avenue ave av avda boulevard blvd bd bvd bulevar drive highway hwy freeway fwy "
    "expressway parkway pkwy route rte rue chemin allee impasse quai calle calz calzada carrera cra "
    "carretera ctra camino paseo avenida ruta autopista rua rodovia rod estrada travessa via viale "
    "piazza corso strada str ul ulica ulitsa улица ул проспект jalan jl jln soi cd sk caddesi شارع طريق"
)
# These are streets only at the end: "Main St" is, "St. Gallen" and "Lane Cove" are not.
_STREET_LAST_WORDS = _any_of("st dr ln lane way ct court pl place cir circle trail terrace loop broadway")
_STREET_ENDINGS = _any_of("strasse gasse platz straat laan gracht gatan vagen veien vej katu utca")

CODE_LABEL = re.compile(rf"(?:\b(?:{_CODE_LABELS})\.?|〒|邮政编码|邮编|郵遞區號)$")
NUMBER_LABEL = re.compile(rf"(?:(?<![\w'-])(?:{_NUMBER_LABELS})\.?|#|私書箱)$")
STREET = re.compile(
    rf"(?<![\w-])(?:{_STREET_WORDS})(?![\w-])"
    rf"|(?:\b(?:{_STREET_LAST_WORDS})|\w(?:{_STREET_ENDINGS}|str))\.?(?: [ns]?[ew]?)?$"
)
