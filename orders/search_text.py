"""Names and numbers as they are searched, so that what a caller says finds what the customer once typed."""

import re
import unicodedata
from collections.abc import Iterable

from orders.details import Address
from orders.text import fold

APOSTROPHES = "'`\xb4\u02b9\u02bb\u02bc\u2018\u2019\u2032"
_NO_APOSTROPHES = str.maketrans("", "", APOSTROPHES)
#: Unicode takes no accent off these letters, and people type them as plain ones all the same.
_PLAIN = str.maketrans(
    {"ł": "l", "\u0131": "i", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ŧ": "t", "ə": "e", "þ": "th", "æ": "ae"}
    | {"œ": "oe", "\u2010": "-", "\u2013": "-"}
)
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_NOT_A_DIGIT = re.compile("[^0-9]")


def plain(text: str) -> str:
    """Without case, accents, strokes or apostrophes."""
    if text.isascii():
        return text.lower().replace("'", "").replace("`", "")
    return fold(text.translate(_NO_APOSTROPHES)).translate(_PLAIN)


def plain_spellings(text: str) -> list[str]:
    """Müller is `muller` to some, and `mueller` to banks and to those without the key for it."""
    if text.isascii():
        return [plain(text)]
    return list(dict.fromkeys([plain(text), plain(unicodedata.normalize("NFC", text).lower().translate(_SPELT_OUT))]))


def phone_digits(phone: str) -> str:
    """Without the zeros that are dialled from some places and not from others."""
    return _NOT_A_DIGIT.sub("", phone.replace("(0)", "")).lstrip("0")


def of_customer(
    reference: str, email: str, name: str, customer_id: str, vat_id: str, addresses: Iterable[Address | None]
) -> str:
    """One value a line, and each only once, since every three letters of it cost an entry in the index."""
    # A VAT id is also there without its spaces and dots, since everyone groups it differently.
    values = [email, name, customer_id, vat_id, "".join(filter(str.isalnum, vat_id))]
    for address in filter(None, addresses):
        values += address.name, address.company, address.postal_code, address.postal_code.replace(" ", "")
        if address.phone:
            values.append(f"+{phone_digits(address.phone)}")
    text = "\n".join(dict.fromkeys(filter(None, [reference, *values])))
    if text.isascii():
        return plain(text)
    return "\n".join(dict.fromkeys(one for line in text.split("\n") for one in plain_spellings(line)))
