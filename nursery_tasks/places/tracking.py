"""The parts of a link that only tell its site where the visitor came from. Pure.

`leadline.website_key` ignores all of these. It also ignores the language, which a link keeps.
"""

import re

_KNOWN = re.compile(
    r"(?:utm|mtm|pk|hsa|mc|gad)_|wt\.|_ga|_hs|__hs|__tn__|__cft__|cid=\d*\D"
    r"|(?:[a-z]*clid|gclsrc|[gw]braid|srsltid|igshid|igsh|mibextid|mkt_tok|_gl|g_st|yext|veh|gmb|utm|trk"
    r"|(?:[a-z]+_)?(?:source|medium|campaign|cmp)|sourceid|campaignid|cmpid|(?:e|ex|i|m|s|s_|sc_)cid"
    r"|seo_id|ref_|si|phpsessid|jsessionid)(?:=|\Z)"
)
_NAMES_A_BRANCH = re.compile("[^=]*(?:store|shop|branch|loc|clinic|office|practice|venue|dealer|agent|hotel)")
_BY_KIND = re.compile(
    r"(?:[^=]*[_.-])?(?:utm[a-z]*|track(?:ing|er)?|trk|click|campaign|aff(?:iliate)?|refer(?:r?er|ral)"
    r"|(?:lead|traffic|ad)source|promo|session|xtor|gmb|gbp)(?:[_.-]?(?:id|code|name))?(?:=|\Z)"
    r"|(?:[^=]*[_.-])?(?:ref|src|via|from|origin|channel)=\D*\Z"
    r"|.*=(?:google|gmb|gbp|g?maps|organic|yext|bing|yelp|facebook|instagram)"
    r"(?:[_.+-]|%20|my|business|profile|maps?|places|local|listings?|organic|website|com)*\Z"
)
_ESCAPED_QUERY = re.compile(r"%(?:25)?3f[\w.-]+(?:=|%(?:25)?3d).*", re.IGNORECASE)
_ESCAPED_SIGN = re.compile("%(?:25)?(3f|3d|26)", re.IGNORECASE)


def without_tracking(link: str) -> str:
    """The rest stays as it is written."""
    return "#".join(map(_sifted, link.split("#")))  # A route has parameters of its own.


def _sifted(address: str) -> str:
    page, _, query = address.partition("?")
    if escaped := _ESCAPED_QUERY.search(page):
        page = page[: escaped.start()]
        query = _ESCAPED_SIGN.sub(lambda sign: chr(int(sign[1], 16)), escaped[0]) + "&" + query
    parameters = [parameter for parameter in re.split("&amp;|[&?]", query) if parameter]
    kept = [parameter for parameter in parameters if not _is_tracking(parameter.lower())]
    if kept == parameters:
        return address
    return f"{page}?{'&'.join(kept)}" if kept else page


def _is_tracking(parameter: str) -> bool:
    return bool(
        _KNOWN.match(parameter) or (_BY_KIND.match(parameter) and not _NAMES_A_BRANCH.match(parameter))
    )
