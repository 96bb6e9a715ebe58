import re
import unicodedata

import idna

#: They show as nothing: the soft hyphen, zero-width spaces, direction marks, fillers and the byte order mark.
_INVISIBLE = "\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
#: These also show as nothing, but change how their neighbours are drawn: joiners, variation selectors and tags.
_SHAPING = "\u200c\u200d\ufe00-\ufe0f\U000e0020-\U000e007f\U000e0100-\U000e01ef"
#: The scripts that join their letters, from Arabic to Myanmar, Khmer and Mongolian, and the blocks of emoji.
_JOINING = "\u0600-\u109f\u1780-\u18af\u2190-\u2bff\U0001f000-\U0001faff"

_NEEDLESS = re.compile(f"[{_INVISIBLE}]|(?<![{_JOINING}{_SHAPING}])[{_SHAPING}]+")
_ANY_SHAPING = re.compile(f"[{_SHAPING}]")
#: Latin ligatures, full-width letters and half-width kana. The rest of NFKC would also turn m² into m2.
_VARIANTS = re.compile("[\ufb00-\ufb06\uff01-\uffee]+")
_SPACE, _HYPHEN = re.compile(r"[^\S\x00-\x20]"), re.compile("[\u2010\u2011]")


def fold(text: str) -> str:
    """Text as it is searched: without case or accents, in any script."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def tidy(identifier: str) -> str:
    """The one spelling of all the references or SKUs that look like this one."""
    if not identifier.isascii():
        identifier = _HYPHEN.sub("-", _SPACE.sub(" ", _NEEDLESS.sub("", identifier)))
        identifier = _VARIANTS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), identifier)
        identifier = unicodedata.normalize("NFC", identifier)
    return identifier.strip()


def loosely(identifier: str) -> str:
    """What is left to tell an identifier by when its case and joiners do not count either."""
    if identifier.isascii():
        return identifier.strip().lower()
    return tidy(_ANY_SHAPING.sub("", tidy(identifier)).casefold())


def ascii_mailbox(address: str) -> str:
    """An e-mail address as SMTP carries it. The error does not quote it.

    Python's own codec follows the older IDNA, which turns straße.de into strasse.de, another owner's domain.
    """
    mailbox, _, domain = address.rpartition("@")
    if not mailbox.isascii():
        raise ValueError("The part before the @ must be ASCII.")
    try:
        return address if domain.isascii() else f"{mailbox}@{idna.encode(domain, uts46=True).decode()}"
    except UnicodeError:
        raise ValueError("The part after the @ is not a valid domain name.") from None
