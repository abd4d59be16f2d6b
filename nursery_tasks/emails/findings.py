"""What reading one website came to. These values are stored, so their names stay."""

from enum import StrEnum

from attrs import frozen


class Blank(StrEnum):
    """Why there is no address."""

    NO_WEBSITE = "no_website"
    SOCIAL_ONLY = "social_only"  # a profile on a network, directory or booking site, which is not read
    NOT_PUBLIC = "not_public"  # not http or https on an ordinary port at a public address
    UNREACHABLE = "unreachable"
    BLOCKED = "blocked"  # 403, 429 or a challenge
    ROBOTS = "robots"
    NEEDS_BROWSER = "needs_browser"
    FORM_ONLY = "form_only"
    NONE_PUBLISHED = "none_published"
    NOT_READ = "not_read"  # the order could not wait for it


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
