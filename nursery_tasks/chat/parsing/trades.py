"""Recognising the names of trades. The lists are model-written.

Any text may be a trade. Knowing the common ones is for telling "dentiste casa" from chatter, and for
mending typos; a word that is not one slip away from exactly one of them is left as typed.
"""

import re
from functools import lru_cache

from nursery_tasks.chat.parsing.vocabulary import phrases, words
from nursery_tasks.places.names import name_key
from nursery_tasks.places.typos import slips

_SPELLINGS = {
    "en": """accountant accounting acupuncturist agency agent apartment architect attorney auto bakery baker
        bank bar barber barbershop bbq beauty bistro bnb bookkeeper bookstore boutique brewery broker
        builder business butcher cafe campground car carpenter carwash caterer catering center centre
        charity chemist childcare chiropractor church cinema cleaner cleaning clinic club coach coffee
        college company construction consultant contractor control concrete detailing fencing remodeling
        upholstery coworking daycare dealer dealership deli dental dentist dermatologist designer diner
        dispensary distributor doctor electrician engineer estate factory farm firm fitness flooring florist
        food funeral furniture gallery garage gardener grocery groomer gym hairdresser handyman hardware
        hospital hostel hotel hvac inspector installer insurance jeweler jeweller kindergarten landscaper
        landscaping laundromat laundry lawyer library locksmith manufacturer market marketing massage
        mechanic mosque motel mover museum notary nursery nutritionist office optician optometrist
        orthodontist painter pediatrician pharmacy photographer physician physio physiotherapist pilates
        pizza pizzeria planner plasterer plumber plumbing podiatrist printer psychiatrist psychologist pub
        realtor removal rental repair restaurant retailer roofer roofing salon school service shop solar
        solicitor spa station storage store studio supermarket supplier surgeon surveyor sushi tailor
        takeaway tattoo taxi therapist towing trainer truck tutor university venue vet veterinarian
        veterinary warehouse wash welder wholesaler winery yoga""",
    "es": """abogado academia agencia albañil arquitecto asesoría autoescuela banco bar barbería café
        cafetería carnicería carpintero centro cerrajero clínica colegio concesionario constructora
        consultorio contador dentista despacho electricista empresa escuela estética fábrica farmacia
        ferretería fisioterapeuta floristería fontanero fotógrafo gasolinera gestoría gimnasio guardería
        hospital hostal hotel inmobiliaria joyería lavandería librería mecánico médico negocio notaría
        odontólogo óptica panadería papelería pastelería peluquería pintor pizzería plomero psicólogo
        restaurante salón seguro supermercado taller taquería tienda veterinaria veterinario""",
    "pt": """academia açougue advogado agência arquiteto autoescola banco bar barbearia borracharia
        cabeleireiro café cafeteria chaveiro clínica concessionária construtora consultório contabilidade
        contador creche dentista eletricista empresa encanador escola escritório estética fábrica farmácia
        fisioterapeuta floricultura fotógrafo ginásio hamburgueria hospital hotel hotéis imobiliária
        lanchonete lavanderia loja mecânica mecânico médico mercado oficina ótica padaria pedreiro petshop
        pintor pizzaria posto pousada psicólogo restaurante salão salões supermercado veterinária
        veterinário""",
    "fr": """agence architecte artisan assurance avocat banque bar bijouterie boucherie boulangerie boutique
        brasserie cabinet café centre clinique coiffeur coiffure comptable concessionnaire couvreur crèche
        dentiste école électricien entreprise épicerie fleuriste garage garagiste hammam hôpital hôpitaux
        hôtel immobilière institut kiné kinésithérapeute laboratoire librairie maçon magasin mécanicien
        médecin menuisier notaire opticien ostéopathe pâtisserie peintre pharmacie photographe pizzeria
        plombier restaurant resto riad salle salon snack serrurier société supermarché traiteur
        vétérinaire""",
    "ar": """مطعم مطاعم مقهى مقاهي كافيه كافيهات طبيب أطباء دكتور دكاترة أسنان صيدلية صيدليات فندق فنادق
        محامي محامين محامون مدرسة مدارس عيادة عيادات مستشفى مستشفيات محل محلات متجر متاجر شركة شركات مكتب
        مكاتب صالون صالونات حلاق حلاقين مخبز مخابز مخبزة سباك سباكين كهربائي نجار ميكانيكي ورشة ورش كراج
        كراجات نادي نوادي صالة صالات قاعة قاعات وكالة وكالات مصنع مصانع بنك بنوك مركز مراكز عقارات محاسب
        محاسبين مقاول مقاولين مغسلة مغاسل معرض معارض سوبرماركت حلويات""",
}
_MISSPELT = {
    "plummer": "plumber",
    "restaraunt": "restaurant",
    "resteraunt": "restaurant",
    "resturaunt": "restaurant",
    "restraunt": "restaurant",
    "resturent": "restaurant",
    "realator": "realtor",
    "farmacy": "pharmacy",
    "electrition": "electrician",
    "vetinarian": "veterinarian",
}
# Real words that happen to be one slip from a trade.
_NOT_TYPOS = words(
    """banker saloon layer plate move supplie landscape manufacture trainee cleanser institute enterprise
    mason macos medic medio renal dinner collage posada asesora gestora cafetera liberia estatica
    constructore construtore factore inspectore funerale carpinteiro inspetor photographie photographier
    physicien fourniture coureur libraire galerie laboratoire laboratorie academie societie universite
    solicitar inmobiliario imobiliario estetico instituto compania servico mercadeo hostile peinture traiter
    planer cabine coche cache reto post sore soar bake banc bano sola cento tenda relator reator contre
    coiffer pasaria message officer flooding venu rest pointer rooting galley sack agente marcado controle
    doctore concreta renta museu chuveiro truc collegue barbier mosquee setore cherche notoria"""
)

# Names with "and" or "in" inside them.
COMPOUNDS = phrases(
    """bed and breakfast, b and b, fish and chip, bar and grill, heating and cooling, heating and air,
    heating and plumbing, plumbing and heating, hair and beauty, health and beauty, health and safety,
    health and wellness, hair and nail, food and beverage, food and drink, oil and gas, arts and craft,
    lawn and garden, home and garden, kitchen and bath, kitchen and bathroom, windows and door,
    cash and carry, painter and decorator, painters and decorator, painting and decorating, paint and body,
    wine and spirit, import and export, sand and gravel, mom and pop, nose and throat, tattoo and piercing,
    moving and storage, chapa y pintura, frutas y verdura, cama e mesa, banho e tosa, funilaria e pintura,
    ponts et chaussee, walk in, drive in, dine in, live in, built in, plug in, check in, trade in, en ligne,
    en linea, en gros, en batiment, a domicile, a domicilio, a manger, a porter, a emporter, at law,
    at home, in home"""
)

_LANGUAGES: dict[str, set[str]] = {}
_AS_WRITTEN: dict[str, str] = {}
for _language, _text in _SPELLINGS.items():
    for _word in _text.split():
        _plurals = [_word + "s"] if _language != "ar" and not _word.endswith(("ing", "s", "x", "ão")) else []
        if _language == "en" and re.search("[^aeiou]y$", _word):
            _plurals = [_word[:-1] + "ies"]
        elif re.search("(?:ch|sh|ss)$" if _language == "en" else "[lnr]$", _word) and _language != "fr":
            _plurals = [_word.replace("ón", "on") + "es"]
        for _form in (_word, *_plurals):
            _LANGUAGES.setdefault(name_key(_form), set()).add(_language)
            _AS_WRITTEN.setdefault(name_key(_form), _form)
_KEYS = list(_AS_WRITTEN)


def languages_of(word: str) -> set[str]:
    """The languages in which the folded *word* names a trade."""
    return _LANGUAGES.get(word.removeprefix("ال"), set())


@lru_cache(maxsize=256)
def is_trade(text: str) -> bool:
    key = name_key(mend(text))
    return any(map(languages_of, key.split())) or bool(
        re.fullmatch(r"bed (and )?breakfasts?|b (and )?bs?", key)
    )


def looks_like_trade(text: str) -> bool:
    """Whether *text* ends the way that trades do: "taxidermists", "zapaterías"."""
    return bool(
        re.search(r"\w{3}(?:ists?|ers|ors|ians|[ae]rias?|eries?|istas|eiros|eros|eurs)$", name_key(text))
    )


def mend(text: str) -> str:
    return re.sub(r"(?<!\S)[^\W\d_]{5,}(?!\S)", lambda found: _mend_word(found[0]), text)


@lru_cache(maxsize=512)
def _mend_word(word: str) -> str:
    key = name_key(word)
    stem = key.removesuffix("s")
    if not key.isascii() or key in _LANGUAGES or stem in _LANGUAGES or {key, stem} & _NOT_TYPOS:
        return word
    if stem in _MISSPELT:
        return _MISSPELT[stem] + key[len(stem) :]
    # A difference in the ending is more often grammar, or another language, than a typo.
    meant = [other for other in slips(key, _KEYS) if other[0] == key[0] and len(other) > 5]
    if any(other[:-1] in (key, key[:-1]) or other == key[:-1] for other in meant):
        return word
    # A short word with one wrong letter is usually another word: "bikers" are not bakers.
    if len(meant) > 1 or len(stem) < 7:
        meant = [other for other in meant if len(other) > len(key) or set(other) == set(key)]
    return _AS_WRITTEN[meant[0]] if len(meant) == 1 else word
