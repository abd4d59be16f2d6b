"""The words that the reader knows, by language. All of them are model-written.

They are compared by `name_key`, so accents and punctuation do not matter. A word listed under several
languages, or under ANY, says nothing about the language of the person who typed it.
"""

from enum import StrEnum, auto

from nursery_tasks.places.names import name_key

ANY = ""


class Word(StrEnum):
    GREETING = auto()
    HELP = auto()
    START = auto()
    NO = auto()
    STOP = auto()
    STATUS = auto()
    MORE = auto()
    RESEND = auto()
    CANT_OPEN = auto()
    THANKS = auto()
    CHOICE = auto()
    ORDER = auto()


def phrases(text: str) -> frozenset[str]:
    return frozenset(name_key(phrase) for phrase in text.split(","))


def words(text: str) -> frozenset[str]:
    return frozenset(name_key(text).split())


COMMANDS: dict[Word, dict[str, str]] = {
    Word.GREETING: {
        "en": """hi, hello, hey, hiya, heya, howdy, yo, helo, hy, good morning, good afternoon,
            good evening, good day, morning, greetings, whats up, sup, how are you, how are u, how r u""",
        "es": """hola, buenas, buenos dias, buen dia, buenas tardes, buenas noches, que tal, saludos,
            como estas""",
        "pt": "oi, oie, ola, opa, bom dia, boa tarde, boa noite, e ai, eai, tudo bem, tudo bom, td bem",
        "fr": "bonjour, bonsoir, salut, coucou, bjr, bsr, slt, cc, ca va",
        "ar": """salam, salaam, slm, salam alaikum, salam alaykum, salam alikom, salam 3alikom,
            salamo alaykom, assalamu alaikum, assalamualaikum, marhaba, ahlan, labas, سلام, السلام,
            السلام عليكم, سلام عليكم, ورحمة الله, وبركاته, مرحبا, اهلا, اهلين, وسهلا, هلا, صباح الخير,
            مساء الخير, كيف حالك, كيف الحال""",
    },
    Word.HELP: {
        ANY: "help, menu, info, language, languages, change language, idioma, langue, اللغة, لغة",
        "en": """help me, how, commands, options, instructions, example, examples, how does it work,
            who are you, how does this work, how it works, what can you do, what can u do, what do you do,
            what is this, whats this, who is this, whos this, who r u, how to use, how do i use this,
            how do i order, i dont understand, what do i do, what should i type""",
        "es": """ayuda, ayudame, como funciona, no entiendo, que es esto, quien eres, que puedes hacer,
            opciones""",
        "pt": "ajuda, me ajuda, como funciona, nao entendi, o que e isso, quem e voce, opcoes",
        "fr": """aide, aidez moi, aide moi, besoin daide, comment ca marche, cest quoi, je ne comprends pas,
            je comprends pas""",
        "ar": """مساعدة, المساعدة, ساعدني, تعليمات, كيف, كيف يعمل, كيف استخدمه, لم افهم, ما فهمت, من انت,
            mafhemtch""",
    },
    Word.START: {
        ANY: "start, ok, okay, okey, oki, okk, k, kk, go, y",
        "en": """yes, yeah, yea, yep, yup, sure thing, lets do it, ya, sure, go ahead, go on, go for it,
            do it, run, run it, start it, begin, confirm, confirmed, correct, right, thats right, thats it,
            thats correct, proceed, lets go, sounds good, looks good, alright, all good, fine, search""",
        "es": """si, dale, vale, claro, empezar, empieza, comenzar, iniciar, adelante, confirmo, confirmar,
            correcto, de acuerdo, listo, hazlo, va, vamos, esta bien""",
        "pt": """sim, claro, comecar, comeca, iniciar, confirmo, confirmar, pode, pode ser, pode ir,
            pode mandar, pode comecar, isso, isso mesmo, certo, bora, beleza, blz, manda, vamos, vai,
            ta bom""",
        "fr": """oui, ouais, daccord, dac, vas y, allez y, allez, cest bon, cest ca, cest parti, ca marche,
            commencer, demarrer, lancer, lance, confirmer, je confirme, valider""",
        "ar": """نعم, ابدأ, ابدا البحث, بدء, موافق, تمام, حسنا, اوكي, ايوه, ايوا, اه, اجل, طيب, يلا, واخا,
            اكيد, تأكيد, wakha, waxa, yallah, yalla, iyeh, naam, tamam""",
    },
    Word.NO: {
        ANY: "no, n",
        "en": """nope, nah, wrong, thats wrong, not that, not now, not yet, not right, incorrect, dont,
            dont start, do not start, none, none of these, none of them, neither, start over, start again,
            reset""",
        "es": "incorrecto, ninguno, ninguna, ahora no, todavia no, eso no",
        "pt": "nao, errado, nenhum, nenhuma, agora nao, ainda nao",
        "fr": "non, nan, pas ca, pas maintenant, pas encore, aucun, aucune",
        "ar": "لا, كلا, خطأ, غلط, ليس الان",
    },
    Word.STOP: {
        ANY: "stop",
        "en": """cancel, stop it, cancel it, cancel that, abort, quit, halt, end, exit, enough, never mind,
            nevermind, nvm, forget it, unsubscribe""",
        "es": "cancelar, cancela, cancelalo, parar, para, detener, detente, alto, basta, olvidalo",
        "pt": "cancelar, cancela, parar, para, pare, chega, esquece, deixa pra la",
        "fr": "arrete, arreter, arretez, annuler, annule, annulez, laisse tomber, stoppe",
        "ar": "توقف, قف, وقف, اوقف, ايقاف, الغاء, الغي, الغ, حبس, كفى, hbes, baraka",
    },
    Word.STATUS: {
        ANY: "status",
        "en": """stat, done, done yet, is it done, are you done, are u done, you done, u done, ready,
            is it ready, finished, is it finished, progress, update, any update, any updates, any news,
            anything, eta, well, how long, how much longer, how long will it take, how long does it take,
            hows it going, where is, wheres, where is it, waiting, still waiting, im waiting,
            im still waiting, still there, are you there, you there, u there, is it working, queue,
            position, whats the status, whats taking so long""",
        "es": """estado, ya, ya esta, ya esta listo, esta listo, ya termino, terminaste, cuanto falta,
            falta mucho, como va, progreso, cuanto tarda, sigo esperando, donde esta""",
        "pt": """estado, pronto, ta pronto, esta pronto, ja esta pronto, ja ta pronto, terminou,
            ja terminou, cade, quanto falta, falta muito, vai demorar, andamento, progresso""",
        "fr": """statut, etat, alors, fini, cest fini, termine, cest termine, cest pret, ca avance,
            ou en est, ou ca en est, ou en est on, combien de temps, jattends, toujours rien, ou est""",
        "ar": """الحالة, حالة, الوضع, هل انتهيت, انتهيت, انتهى, خلصت, خلص, جاهز, كم باقي, كم بقي, متى, اين,
            وين, فين, فين وصلتي, وين وصلت, مازال, mazal, fin wsalti""",
    },
    Word.MORE: {
        "en": """more, next, continue, keep going, carry on, any more, anymore, some more, the rest,
            next page, another batch, next batch""",
        "es": "mas, siguiente, continuar, sigue, hay mas, otros",
        "pt": "mais, proximo, continuar, continua, tem mais, outros",
        "fr": "plus, encore, suivant, la suite, continuer, dautres, davantage",
        "ar": "المزيد, مزيد, اكثر, زيد, زيدني, التالي, كمان, كمل, zid, zidni",
    },
    Word.RESEND: {
        "en": """resend, re send, resend it, send again, send it again, again, didnt get, didnt get it,
            didnt receive, didnt receive it, never got, never got it, not received, i lost, lost it,
            no file""",
        "es": """reenviar, reenvia, reenvialo, reenviame, mandamelo otra vez, mandamelo de nuevo,
            enviamelo otra vez, enviamelo de nuevo, otra vez, de nuevo, mandalo de nuevo, envialo de nuevo,
            mandalo otra vez, envialo otra vez, no llego, no me llego, no recibi, no lo recibi""",
        "pt": "reenviar, reenvia, reenvie, de novo, manda de novo, novamente, nao chegou, nao recebi",
        "fr": """renvoyer, renvoie, renvoyez, renvoi, a nouveau, pas recu, jai pas recu, je nai pas recu,
            rien recu, jai rien recu, je nai rien recu""",
        "ar": """اعد الارسال, اعد ارسال, اعادة الارسال, اعادة ارسال, مرة اخرى, مرة ثانية, لم يصل, لم يصلني,
            ما وصل, عاود, 3awd""",
    },
    Word.CANT_OPEN: {
        "en": """cant open, cannot open, can not open, couldnt open, unable to open, wont open, doesnt open,
            does not open, not opening, isnt opening, cant read, cant see, how do i open, no excel,
            dont have excel, as text, is broken, is corrupt, is corrupted""",
        "es": """no abre, no se abre, no me abre, no puedo abrir, no puedo abrirlo, no lo puedo abrir,
            no tengo excel""",
        "pt": "nao abre, nao abriu, nao consigo abrir, nao consegui abrir, nao esta abrindo, nao ta abrindo",
        "fr": """souvre pas, ne souvre pas, narrive pas a ouvrir, narrive pas a louvrir,
            jarrive pas a ouvrir, jarrive pas a louvrir, impossible douvrir, impossible de louvrir,
            ne peux pas ouvrir, ne peux pas louvrir, peux pas ouvrir, peux pas louvrir""",
        "ar": """لا يفتح, لم يفتح, ما يفتح, ما فتح, مش بيفتح, لا استطيع فتح, لا استطيع فتحه, ما اقدر افتح,
            ما بغاش يتحل""",
    },
    Word.THANKS: {
        ANY: "super, top, bye",
        "en": """thanks, thank you, thank u, thx, thanx, tnx, ty, tysm, cheers, many thanks, appreciate it,
            great, perfect, awesome, nice, cool, good, amazing, excellent, brilliant, got it, good job,
            well done, goodbye, good night, thats all""",
        "es": "gracias, muchas gracias, mil gracias, perfecto, genial, excelente, adios",
        "pt": "obrigado, obrigada, obg, brigado, valeu, vlw, perfeito, otimo, excelente, show, tchau",
        "fr": "merci, mrc, parfait, genial, nickel, au revoir, bonne journee",
        "ar": """شكرا, مشكور, تسلم, ممتاز, بارك الله فيك, جزاك الله خيرا, يعطيك العافية, shukran, chokran,
            choukran""",
    },
}

LANGUAGE_NAMES = {
    "en": phrases("english, ingles, anglais, الانجليزية, انجليزي"),
    "es": phrases("spanish, espanol, castellano, espanhol, espagnol, الاسبانية"),
    "pt": phrases("portuguese, portugues, portugais, البرتغالية"),
    "fr": phrases("french, francais, frances, الفرنسية"),
    "ar": phrases("arabic, arabe, العربية, عربي, بالعربية, بالعربي"),
}

EMOJI = {
    Word.START: "👍👌✅✔☑🆗▶",
    Word.NO: "👎❌✖",
    Word.STOP: "🛑⛔✋🚫",
    Word.GREETING: "👋",
    Word.THANKS: "🙏❤♥😊👏🙌",
    Word.STATUS: "?؟❓⏳⌛",
}

# May stand beside a command without changing it: "can you send the file again please".
PADDING = phrases(
    """please, pls, plz, can you, can u, could you, i, it, the, my, this, that, me, now, just, yet, there,
    a lot, so much, very much, very, bro, man, mate, sir, bot, all, and, but, oh, ah, actually, wait, sorry,
    then, send, give, get, show me, want, need, some, file, list, order, search, leads, results,
    spreadsheet, excel, for, on my phone, por favor, porfa, pf, pfv, el, la, lo, mi, archivo, lista, pedido,
    busqueda, quiero, necesito, dame, envia, enviar, mandame, enviame, puedes, amigo, todo, muy, o, a, meu,
    minha, arquivo, planilha, busca, quero, preciso de, muito, eu, svp, stp, sil vous plait, sil te plait,
    je, jen veux, veux, le, mon, ma, moi, ca, il, fichier, liste, commande, recherche, beaucoup, bcp, tout,
    envoie, من فضلك, لو سمحت, رجاء, ارجوك, عافاك, الملف, الطلب, طلبي, البحث, النتائج, اريد, ارسل, ارسله, لي,
    لك, هل, جزيلا, اخي, يا, afak, 3afak, khoya, bzaf"""
)

ORDINALS = {
    number: phrases(names)
    for number, names in enumerate(
        (
            "one, first, 1st, uno, primero, primera, primeiro, primeira, premier, premiere, 1er, الاول",
            "two, second, 2nd, dos, segundo, segunda, dois, deux, deuxieme, الثاني, الثانية, اثنان",
            "three, third, 3rd, tres, tercero, tercera, terceiro, terceira, trois, troisieme, الثالث",
            "four, fourth, 4th, cuatro, cuarto, quatro, quarto, quatre, quatrieme, الرابع",
            "five, fifth, 5th, cinco, quinto, cinq, cinquieme, الخامس",
        ),
        start=1,
    )
}

# A trade that we do not know is taken on trust, unless it has one of these words in it.
CHATTER = words(
    """i im ive ill id you u ur your youre we he she they them me my it its this that thats these those who
    whos what whats why when where how which is are am was were be been do does did dont doesnt didnt cant
    wont will would should have has had not if so too very really lol lmao omg wtf haha hahaha hehe hmm hm
    um uh oh ah wow ugh huh brb idk test testing sorry wait later tomorrow today maybe bad stupid useless
    fuck shit damn ok yes no nope thanks please interested here there nothing something anything everything
    someone anyone much others tarde gente ver hago igual tampoco plusieurs ailleurs dehors minute moment
    sec advance call happy love hate see come coming going busy meeting yo tu usted estoy esta estas soy
    eres es quien porque cuando donde como cuanto cual jaja jajaja bueno pues nada espera luego manana eu
    voce vc estou to tou sou quem quando onde quanto qual nao kkk rs rsrs depois je j jai te vous il suis
    est cest qui quoi pourquoi quand combien comment pas mdr ptdr bof attends demain rien انا انت هو هي نحن
    ماذا لماذا متى اين كيف كم هل ما لا هذا هذه ههه هههه والله ana nta chno chkoun chhal hhh"""
)

# Towns that are more often ordinary words, and so are read as towns only after "in" and its like.
NOT_JUST_TOWNS = words(
    """mobile nice reading bath orange temple union independence liberty enterprise commerce university
    college central center centre bar spa salon split sale best man male mission industry surprise normal
    golden eagle buffalo marina plantation providence paradise corona concord aurora metro van top hope
    progress price deal delta gap tours lens la el al de del le los las da do of asia china india turkey
    chile jersey jordan guinea grill real city colon granada victoria natal patos serra salto lima pet pest
    san son sao feira praia monte campo vista pueblo isla sala mesa marca banda plano luz reforma libertad
    liberdade uniao presidente york sens plaisir avion camp green page king gold north west east south car
    auto tax the"""
)

# Small words that show the language of an order.
MARKERS = {
    "en": words("in near around with without and find get need want looking only same for within"),
    "es": words("en de cerca con sin y busco quiero necesito dame solo mismo para los las"),
    "pt": words("em de no na perto com sem e quero preciso procuro mesmo para"),
    "fr": words("a en de dans sur pres autour avec sans et je cherche veux les des pour meme"),
    "ar": words("bghit bghina 3tini 9rib f fi"),
}

# In lower case and alone, these are words and not the states whose letters they share.
SMALL_WORDS = CHATTER | words("or in on de la al se ce ma mi es to as pa ne us")
