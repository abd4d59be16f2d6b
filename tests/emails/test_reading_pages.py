"""What is found on a page, and whose it is. The samples are model-written."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nursery_tasks.emails.choice import choose
from nursery_tasks.emails.links import Kind, kind_of
from nursery_tasks.emails.page import read_page
from nursery_tasks.net.urls import parse_url

INFO = "info@acme-dental.com"
CLOUDFLARE = "5a33343c351a3b39373f773e3f342e3b3674393537"
BASE64 = "aW5mb0BhY21lLWRlbnRhbC5jb20="


def page_of(html, url="https://www.acme-dental.com/", decoding=True):
    return read_page(html, parse_url(url), decoding=decoding)


def found(html, kind=Kind.LISTED, **options):
    page = page_of(html, **options)
    return choose([(kind, page)], [page.url.host])


def own(html, **options):
    return [entry.address for entry in found(html, **options) if not entry.off_domain]


def json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


@pytest.mark.parametrize(
    ("method", "html"),
    [
        ("mailto", '<a href="MAILTO:%20Info@Acme-Dental.com?subject=Hi&cc=x@other.com">Write</a>'),
        ("mailto", "<A title='a > b' HREF=mailto:info%40acme-dental.com>Write</A>"),
        ("mailto", '<a href="&#109;ailto:Acme &lt;info&#64;acme-dental.com&gt;">Write</a>'),
        ("text", "Write to info@acme-dental.com."),
        ("text", "Write to 'info@acme-dental.com'...or call"),
        ("text", "Write to info@acme-dental.com.Call us too"),
        ("text", "info&#64;acme-dental&#46;com"),
        ("text", "info<span>@</span>acme-dental.com"),
        ("text", "<b>in</b>fo<!-- x -->@acme<i>-dental</i><span>.</span>co<span>m</span>"),
        ("text", 'info@<span style="display: none">nospam</span>acme-dental.com'),
        ("text", "<td>555-0143</td><td>info@acme-dental.com</td><td>Opening</td>"),
        ("text", "<span>555-0143</span><span>info@acme-dental.com</span><span>Opening hours</span>"),
        ("text", '<i class="material-icons">email</i>info@acme-dental.com<br>open'),
        ("text", "<span>Write today.</span><span>info@acme-dental.com</span><span>or</span>"),
        ("text", "https://acme-dental.com|info@acme-dental.com"),
        ("text", "in\u200bfo＠acme-dental.com"),
        ("text", "请联系info@acme-dental.com获取"),
        ("cloudflare", f'<span data-cfemail="{CLOUDFLARE}">[email&#160;protected]</span>'),
        ("cloudflare", f'<a href="/cdn-cgi/l/email-protection#{CLOUDFLARE}">Write</a>'),
        ("json_ld", json_ld('{"email": "mailto:info@acme-dental.com"}')),
        ("json_ld", json_ld('{"@graph": [{"contactPoint": {"email": "info@acme-dental.com",}')),
        ("spelled_out", "info [at] acme-dental [dot] com"),
        ("spelled_out", "Mail: info(AT)acme-dental.com."),
        ("spelled_out", "info arobase acme-dental point com"),
        ("spelled_out", "Write to info at acme-dental dot com today"),
        ("spelled_out", "info @ acme-dental.com"),
        ("spelled_out", "info@acme-dental[dot]com"),
        ("script", r'<script>window.state = {"a": "\u003cp\u003einfo@acme-dental.com\u003c"}</script>'),
        ("script", r'<script>push("Hi\\ninfo\\u0040acme-dental.com\\n")</script>'),
        ("script", "<script>var to='info@acme-dental.com';</script>"),
        ("markup", '<meta itemprop="email" content="info@acme-dental.com">'),
        ("markup", '<img src="mail.gif" alt="info@acme-dental.com">'),
        ("mailto", '<a href="info@acme-dental.com">Write</a>'),
        ("mailto", '<a href="http://info@acme-dental.com/">Write</a>'),
        ("mailto", """<button onclick="location.href='mailto:info@acme-dental.com'">Write</button>"""),
        ("mailto", '<form action="mailto:info@acme-dental.com">'),
        ("spelled_out", "info★acme-dental.com"),
        ("spelled_out", "E-mail: info at acme-dental.com"),
        ("spelled_out", "E-mail: info @acme-dental.com"),
        ("spelled_out", "info@ acme-dental.com"),
        ("spelled_out", 'info<img src="at.gif" alt="@">acme-dental.com'),
        ("cloaked", '<a href="mailto:info[at]acme-dental.com">Write</a>'),
        ("cloaked", '<span class="turned">moc.latned-emca@ofni</span>'),
        ("cloaked", "<script>var a = 'info', b = 'acme-dental.com'; document.write(a + '@' + b)</script>"),
        ("cloaked", "<script>a = '&#105;nfo' + '&#64;'; a = a + 'acme-dental' + '.co'; a += 'm';</script>"),
        ("cloaked", "<script>document.write('info@')\ndocument.write('acme-dental.com')</script>"),
        ("cloaked", "<script>a = 'info' // box\nb = `${a}@acme-dental.com`</script>"),
        ("cloaked", "<script>a = 'info' + String.fromCharCode(64) + unescape('acme-dental%2Ecom')</script>"),
        ("cloaked", "<script>a = 'moc.latned-emca@ofni'.split('').reverse().join('')</script>"),
        ("cloaked", f"""<a onclick="location.href='mailto:'+atob('{BASE64}')">Write</a>"""),
        ("cloaked", f'<a data-email="{BASE64}">Write</a>'),
        ("cloaked", '<a data-user="info" data-domain="acme-dental.com">Write</a>'),
        ("cloaked", '<a data-enc-email="vasb[at]npzr-qragny.pbz">Write</a>'),
        (
            "cloaked",
            """<a href="javascript:linkTo_UnCryptMailto('nbjmup+jogpAbdnf.efoubm/dpn');">Write</a>""",
        ),
        ("cloaked", '<a data-mailto-token="kygjrm8gldmYyakc+bclryj,amk">Write</a>'),
    ],
)
def test_each_form_of_an_address(method, html):
    assert [(entry.address, entry.method) for entry in found(html)] == [(INFO, method)]


@pytest.mark.parametrize(
    "html",
    [
        '<img src="logo@2x.png"> logo@2x.png hero@3x-100x100.webp pack@2x.zip intro@final.mov',
        f"https://{'ab12' * 8}@o1.ingest.sentry.io/5 x@sentry-next.wixpress.com ftp://bob@acme-dental.com/",
        "filler@godaddy.com you@yourdomain.com contact@mysite.com user@example.com info@example.co.uk",
        '<input placeholder="ann@gmail.com" name="email"><textarea>ann@gmail.com</textarea>',
        "<style>/* impallari@gmail.com */</style><!-- old@acme-dental.com -->",
        "<script>/*! (c) Ann <ann.dev@gmail.com> */ var author = {email: 'bo.dev@gmail.com'}</script>",
        "support@wix.com help@shopify.com customercare@squarespace.com",
        "jquery@3.6.0 core@1.2.min.js /@40.7,-74.0 Follow @acme.shop or @acme@mastodon.social",
        "555-0143info@acme-dental.com info@acme-dental.comOpening",
        "<td>info</td><td>@acme-dental.com</td><p>info@</p><p>acme-dental.com</p>",
        "noreply@acme-dental.com no-reply@acme-dental.com mailer-daemon@acme-dental.com",
        "Find us at acme.com. Visit us at acme dot com. Follow us @ acme.shop. More info at acme.com",
        "We meet (at) noon. Open at 5 dot 30",
        '<span data-cfemail="5a2f291a2f29">x</span><span data-cfemail="zz">x</span><i data-cfemail="">',
        json_ld('{"review": {"author": {"email": "a.patient@gmail.com"}}}'),
        "<script>var to = start + 'les@acme-dental.com'</script>",
        "<script>var to = f(1) + 'les' + '@acme-dental.com', cc = a[0] + 'les' + '@acme-dental.com'</script>",
        "<script>var to = 'info' + '@acme-dental.co' + ending</script>",
        "<script>var to = 'inxfo'.replace('x', '') + '@acme-dental.com'</script>",
        "<script>var to = 'xinfo@' + 'acme-dental.com'.slice(1)</script>",
        "etunimi.sukunimi@acme-dental.com voornaam.achternaam@acme-dental.com j.surname@acme-dental.com",
        "Your address, e.g. ann77@gmail.com. Mail info@NOSPAMacme-dental.com",
        '<img alt="Rating@Mail.ru"> <a href="https://medium.com/@acme.shop">x</a> <a href="a@2x.png">x</a>',
        "Instagram @acme.shop<p>Best★acme.com<p>page#top.in<p>moc.rehto@nna",
    ],
)
def test_false_positives(html):
    assert found(html) == ()


@pytest.mark.parametrize(
    "address",
    """info@sentryroofing.com fontaine@cabinet-fontaine.fr imagine@studio-nord.com j@acme-dental.com
    o'neil@acme-dental.com b&b@acme-dental.com rosas.shop1984@gmail.com josé.garcía@acme-dental.com
    info@müller.de 24hours@acme-dental.com a+b@acme-dental.co.uk logo@acme-dental.com""".split(),
)
def test_real_addresses_that_crude_filters_lose(address):
    assert own(f"<p>E-mail: {address}</p>") == [address]


def test_a_person_s_address_is_not_joined_to_the_sentence_beside_it():
    html = "<span>Ask the owner</span><span>ann@acme-dental.com</span><p>bo at acme-dental dot com"
    assert own(html) == ["ann@acme-dental.com", "bo@acme-dental.com"]


def test_a_platform_s_address_counts_on_its_own_site():
    assert own("support@wix.com", url="https://wix.com/") == ["support@wix.com"]
    assert own("support@weebly.com", url="https://acme.weebly.com/") == []


def test_lists_and_text_are_read_beside_a_link_and_ranked():
    html = """jobs@acme-dental.com, sunny77@gmail.com or ann@acme-dental.com
    <a href="mailto:bo@acme-dental.com,info@acme-dental.com">Write</a> <p>Web design by hi@pixels.io"""
    assert [(entry.address.partition("@")[0], entry.off_domain) for entry in found(html)] == [
        *((box, False) for box in ("info", "ann", "bo", "sunny77", "jobs")),
        ("hi", True),
    ]


@pytest.mark.parametrize(
    ("kind", "html"),
    [
        (Kind.LISTED, '<footer>Site by <a href="mailto:pixelpete@gmail.com">Pete</a></footer>'),
        (Kind.IMPRINT, "<h2>Aufsichtsbehörde</h2><p>Amt<br>Weg 1<br>80331 München<br>E-Mail: post@amt.de"),
        (Kind.LEGAL, "<p>You may complain to casework@ico.org.uk"),
        (Kind.LISTED, "<h1>This domain is for sale</h1> sales@acme-dental.com"),
        (Kind.LISTED, "<h1>This Account has been suspended.</h1> webmaster@acme-dental.com"),
        (Kind.ABOUT, '<li><div class="comment-content"><p>Try me on shona82@hotmail.com</p></div></li>'),
    ],
)
def test_third_parties_are_labelled(kind, html):
    assert [entry.off_domain for entry in found(html, kind)] == [True]


def test_another_domain_counts_when_it_is_the_one_offered():
    assert own("<p>drlee@smilegroup.net", kind=Kind.CONTACT) == ["drlee@smilegroup.net"]
    assert own(f"<p>drlee@smilegroup.net<p>{INFO}", kind=Kind.CONTACT) == [INFO]


def test_an_address_below_the_comments_is_the_business_s():
    html = '<li><p class="comment-text">bo82@gmail.com</p></li><footer>Mail: sunny77@gmail.com'
    assert own(html) == ["sunny77@gmail.com"]


def test_certified_mail_is_the_business_s_and_comes_last():
    assert own(f"<p>PEC: rossi.srl@legalmail.it<p>{INFO}") == [INFO, "rossi.srl@legalmail.it"]


def test_a_mailbox_with_the_business_s_name_counts_at_any_provider():
    assert own(f"<p>acmedental@valley-telco.net<p>{INFO}") == [INFO, "acmedental@valley-telco.net"]


def test_disguised_addresses_can_be_left_alone():
    html = f'<i data-cfemail="{CLOUDFLARE}"></i> ann [at] acme-dental.com, bo@acme-dental.com'
    html += f' moc.latned-emca@yc <a data-email="{BASE64}"></a><script>a = "di@" + "acme-dental.com"</script>'
    assert own(html, decoding=False) == ["bo@acme-dental.com"]


@pytest.mark.parametrize("padding", range(7980, 8005, 3))
@pytest.mark.parametrize("filler", ["a ", "a <b>"])
def test_an_address_is_whole_wherever_a_long_text_is_cut(padding, filler):
    text = filler * (padding // 2) + " " * (padding % 2)
    assert own(f"{text}info&#64;acme-dental.com {text}") == [INFO]


@pytest.mark.parametrize(
    ("href", "label", "kind"),
    [
        ("/p/7", "اتصل بنا", Kind.CONTACT),
        ("/%D8%A7%D8%AA%D8%B5%D9%84", "", Kind.CONTACT),
        ("/?page_id=3", "Contáctenos", Kind.CONTACT),
        ("/x", "お問い合わせ", Kind.CONTACT),
        ("contatti.html", "", Kind.CONTACT),
        ("/x", "Mentions légales", Kind.IMPRINT),
        ("/connect", "", Kind.CONTACT),
        ("/x", "Let’s talk!", Kind.CONTACT),
        ("/x", "Coordonnées", Kind.CONTACT),
        ("/escribinos", "", Kind.CONTACT),
        ("/policies/refund-policy", "", Kind.LEGAL),
        ("/connecticut", "", None),
        ("/ueber-uns", "", Kind.ABOUT),
        ("/our-team/", "", Kind.TEAM),
        ("/contact-lenses", "Contact lenses", None),
        ("/steam-cleaning", "", None),
    ],
)
def test_links_are_ranked_by_address_and_label(href, label, kind):
    assert kind_of(href, label) == kind


def test_profiles_are_kept_and_share_buttons_are_not():
    hrefs = """https://www.facebook.com/acme/?ref=x https://facebook.com/sharer/sharer.php?u=x
    https://twitter.com/intent/tweet https://instagram.com/wix https://instagram.com/ https://wa.me/?text=x
    https://api.whatsapp.com/send?phone=15555550101 https://m.facebook.com/profile.php?id=1234567""".split()
    html = "".join(f'<a href="{href}">x</a>' for href in hrefs) + json_ld(
        '{"sameAs": ["https://x.com/acme"]}'
    )
    assert page_of(html).socials == (
        "https://facebook.com/acme",
        "https://wa.me/15555550101",
        "https://facebook.com/profile.php?id=1234567",
        "https://x.com/acme",
    )


@pytest.mark.parametrize(
    "before",
    [
        *("<svg><title/></svg>", "<style/>", "<svg><style /></svg>", '<script src="a.js"/>', "<textarea/>"),
        *('<iframe src="a"/>', "</body></html>", "<frameset><noframes>", "555-0143</br>", "555-0143</p>"),
        *("<font>a " * 3000, "<div>" * 3000 + f"<script>{'a < b;' * 2000}</script>"),
        "<div>" * 50_000 + "</b>" * 200_000,  # Takes minutes unless the depth is capped.
    ],
    ids=lambda before: before[:30],
)
def test_no_markup_hides_the_rest_of_the_page(before):
    page = page_of(f'{before}{INFO} <a href="/7">Contact</a>')
    assert [(seen.address, seen.method) for seen in page.sightings] == [(INFO, "text")]
    assert [url.target for kind, url in page.links if kind is Kind.CONTACT] == ["/7"]


HOSTILE = [
    *("<a mail ", "<i title=@>", "display:none", "<img ", "comment-text", "a#", "'@'+", "<form "),
    *("a", "@", "a@", "a@a.", "a@a.com ", "<", "<div>", "<a ", '<a "', "<a b='", "<a href=/contact>", "<!--"),
    *(
        "<b a=1><p>",
        "<script>",
        "&",
        "&#1",
        "1",
        " ",
        "[at]",
        " at a dot ",
        "<b>a",
        "<meta a=b ",
        "＠",
        "=",
        "\\",
    ),
]


@pytest.mark.parametrize("opening", ["", "<script>", "<a href=", "&#"])
def test_long_runs_are_read_without_backtracking(opening):
    """Quadratic work on any of these would outlast the suite's time limit."""
    for unit in HOSTILE:
        page = page_of(f"{INFO} {opening}" + unit * (100_000 // len(unit)))
        assert page.sightings[0].address == INFO


@given(
    st.lists(
        st.sampled_from([*HOSTILE, INFO, ">", "\x00", "\ud800", "<a href=//[", "mailto:", "<base href=", "İ"])
    )
)
def test_any_markup_gives_only_well_formed_addresses(parts):
    for entry in found("".join(parts)):
        assert entry.address.count("@") == 1 and entry.address.isprintable() and " " not in entry.address


@pytest.mark.parametrize("shift", [-5, -3, -1, 1, 2, 4, 10])
@pytest.mark.parametrize(
    "spell", [str, lambda text: quote(text, safe=""), lambda text: text.replace("/", "\\/")]
)
def test_the_older_typo3_cipher_is_read_at_any_shift(shift, spell):
    token = spell("".join(chr(ord(letter) + shift) for letter in f"mailto:{INFO}"))
    assert own(f"""<a href="javascript:linkTo_UnCryptMailto('{token}');">Write</a>""") == [INFO]


@pytest.mark.parametrize(
    "html",
    [
        r"""<a href="javascript:linkTo_UnCryptMailto('nbjmup+jogpAbdnf.efoubm\/dpn');">Write</a>""",
        '<a href="javascript:linkTo_UnCryptMailto(%27nbjmup%2BjogpAbdnf.efoubm%5C%2Fdpn%27);">Write</a>',
        f'<meta name="reply-to" content="{INFO}">',
        f'<meta http-equiv="Reply-To" content="Acme &lt;{INFO}&gt;">',
    ],
)
def test_escaped_ciphers_and_reply_to_tags_are_read(html):
    assert own(html) == [INFO]


@pytest.mark.parametrize(
    ("html", "is_theirs"),
    [
        ('<a href="mailto:hello@pixelmill.com">Website by Pixelmill</a>', False),
        ('<a href="mailto:hello@pixelmill.com"><img alt="Webdesign: Pixelmill"></a>', False),
        ('<a href="mailto:hello@pixelmill.com" title="Designed by Pixelmill">PM</a>', False),
        ('<a href="mailto:hello@pixelmill.com">Write to us</a>', True),
        ("<h1>This site is not set up yet</h1><p>Contact support@rackhouse.com", False),
        ("<p>Contact your provider: support@rackhouse.com", False),
        ("<p>Diese Domain wurde soeben registriert.<p>Kontakt: info@rackhouse.com", False),
        ("<h1>Coming soon</h1><p>Contact us: hello@smiles.com", True),
    ],
)
def test_an_agency_s_credit_and_a_host_s_placeholder_are_not_the_business_s(html, is_theirs):
    assert [not entry.off_domain for entry in found(html)] == [is_theirs]


def test_a_cipher_with_a_spoilt_letter_gives_no_part_of_an_address():
    assert (
        own("""<a href="javascript:linkTo_UnCryptMailto('nbjmup+sf{fqujpoAbdnf.efoubm/dpn');">W</a>""") == []
    )
