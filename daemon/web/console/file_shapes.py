"""The kinds of file that a page offers: each format, and each importer's layout."""

from daemon.web.console.forms import BadFields
from nursery_tasks.files.formats import Format, Layout

SHAPES: dict[str, Format | Layout] = {str(one): one for one in Format}
SHAPES |= {str(one): one for one in Layout if one is not Layout.PLAIN}


def read_shape(field: str, typed: str) -> Format | Layout:
    if typed not in SHAPES:
        raise BadFields(**{field: "Choose one of the options."})
    return SHAPES[typed]
