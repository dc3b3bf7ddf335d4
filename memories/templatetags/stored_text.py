"""Shows stored text as an agent reads it. Markdown would turn `__init__.py` into a bold `init`."""

import re
import unicodedata

from django import template
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

register = template.Library()

UNUSUAL = re.compile(r"[^\t\n\r -~\u200c\u200d]")  # Scripts and emoji need the two joiners.
HEADING = re.compile(r"^## +(.+?)\r?$", re.MULTILINE)


@register.filter
def exact(text: str | None) -> str:
    """Names each character that a model reads and a browser would not draw. Show it `pre-wrap`."""
    return UNUSUAL.sub(lambda found: _shown(found[0]), text or "")


@register.filter
def sections(summary: str | None) -> SafeString:
    """A summary's `##` lines become headings. The rest stays as it is."""
    parts = HEADING.split(exact(summary))
    return format_html_join(
        "",
        '<{0} class="plain-text">{1}</{0}>',
        (
            ("h3" if n % 2 else "p", part.strip("\r\n"))
            for n, part in enumerate(parts)
            if part.strip()
        ),
    )


def _shown(character: str) -> str:
    is_hidden = unicodedata.category(character) in ("Cc", "Cf")
    return f"⟨U+{ord(character):04X}⟩" if is_hidden else character
