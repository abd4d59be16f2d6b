"""Addresses that are well formed and still nobody's contact. Pure.

Only whole mailboxes and whole domains are compared: info@sentryroofing.com and fontaine@ are real.
"""

import re

from nursery_tasks.emails.vocabulary import any_of

_UNUSABLE_BOX = re.compile(
    r"(?:.*[._+-])?(?:no[._-]?reply|do[._-]?not[._-]?reply|ne[._-]?pas[._-]?repondre|no[._-]?responder"
    r"|nao[._-]?responda)(?:[._+\d-].*)?|mailer-daemon|postmaster|hostmaster|abuse|bounces?(?:[+-].*)?"
    r"|unsubscribe|spamtrap|honeypot|[0-9a-f]{24,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
)
_FILLER_BOX = re.compile(any_of(lambda words: words.filler_boxes))
_FILLER_DOMAIN = re.compile(
    r"(?:^|\.)(?:example|exemple|ejemplo|exemplo|esempio|beispiel|domain|dominio|domaine|company|website"
    r"|companyname|sitename|domainname|yoursitename|placeholder|loremipsum|musterfirma|mustermann|demolink"
    r"|(?:your|my|tu|su|seu|tuo|votre|mon|ihre?|deine?|meine?)-?(?:domain|dominio|domaine|site|sitio|website"
    r"|webseite|company|business|store|empresa|entreprise|firma|e?mail)(?:name)?)(?:\.com?)?\.[a-z]{2,4}\Z"
    r"|^(?:test|address|site|xxx|xyz|abc)\.com\Z"
)
_TEMPLATE_ADDRESS = re.compile(
    r"(?:info|contact|hello|mail|e-?mail|test|me|support)@(?:email|mail)\.com|email@gmail\.com"
    r"|(?:rating|top)@mail\.ru"  # the label of a visitor counter
)
_PLATFORM_DOMAIN = re.compile(
    r"(?:^|\.)(?:(?:wix|wixpress|shopify|squarespace|godaddy|secureserver|weebly|wordpress|automattic|webflow"
    r"|jimdo|strikingly|site123|webnode|bigcommerce|squareup|mailchimp|cloudflare|bugsnag|rollbar|envato"
    r"|themeforest|elementor|woocommerce|google|facebook|fb|paypal|stripe|sedo|afternic|hugedomains|dan"
    r"|namecheap|domainsbyproxy|whatsapp|latofonts|fontawesome|cookiebot|onetrust|iubenda)\.(?:com|net|org)"
    r"|sentry\.io)\Z|^sentry(?:-next)?\.[^.]+\.[^.]{3,}\Z"
)
# Real top-level domains, but far more often the end of a file's name.
_ASSET = re.compile(r"@\d+(?:\.\d+)?x[\w.-]*\.(?:zip|mov|ai|ps)\Z|@v?\d+\.\d+|\.(?:zip|mov)\Z")


# For the reader to take out. We repair nothing.
_DECOY = re.compile(r"no[._-]?spam|remove[._-]?(?:this|me)")


def is_junk(address: str, *, at_own_domain: bool) -> bool:
    box, _, domain = address.partition("@")
    if _UNUSABLE_BOX.fullmatch(box) or _FILLER_BOX.fullmatch(box):
        return True
    return not at_own_domain and bool(
        _FILLER_DOMAIN.search(domain)
        or _PLATFORM_DOMAIN.search(domain)
        or _TEMPLATE_ADDRESS.fullmatch(address)
        or _ASSET.search(address)
        or _DECOY.search(address)
    )
