"""What reading one website came to. These values are stored, so their names stay."""

from enum import StrEnum

from attrs import frozen


class Blank(StrEnum):
    """Why there is no address."""

    NO_WEBSITE = "no_website"
    SOCIAL_ONLY = "social_only"
    NOT_PUBLIC = "not_public"
    UNREACHABLE = "unreachable"
    BLOCKED = "blocked"  # 403, 429 or a challenge
    ROBOTS = "robots"
    NEEDS_BROWSER = "needs_browser"
    FORM_ONLY = "form_only"
    NONE_PUBLISHED = "none_published"
    NOT_READ = "not_read"


# For a spreadsheet's cell, and in full.
REASONS = {
    Blank.NO_WEBSITE: ("no website", "no website was given"),
    Blank.SOCIAL_ONLY: ("social page only", "networks, directories and booking sites are not read"),
    Blank.NOT_PUBLIC: (
        "not a public web address",
        "only public http and https sites are read, and the hosts in EMAILS_ALLOW_HOSTS",
    ),
    Blank.UNREACHABLE: ("site unreachable", "the site could not be read"),
    Blank.BLOCKED: ("site blocks readers", "the site turned the reader away"),
    Blank.ROBOTS: ("robots.txt forbids reading", "the site's robots.txt does not permit reading it"),
    Blank.NEEDS_BROWSER: ("site needs a browser", "the site needs a browser to show its content"),
    Blank.FORM_ONLY: ("contact form only", "the site offers only a form"),
    Blank.NONE_PUBLISHED: ("none published", "the pages read publish none"),
    Blank.NOT_READ: ("site not read in time", "the site was not read to the end"),
}


@frozen
class Address:
    address: str
    page: str
    method: str
    off_domain: bool = False  # probably a third party's, such as the web designer's


@frozen
class Findings:
    addresses: tuple[Address, ...] = ()  # the likeliest contact first
    socials: tuple[str, ...] = ()
    blank: Blank | None = None  # set exactly when there is no `best`
    detail: str = ""  # one line, such as "HTTP 503"
    contact_page: str | None = None
    temporary: bool = False  # a later try may do better

    @property
    def best(self) -> Address | None:
        return next((address for address in self.addresses if not address.off_domain), None)
