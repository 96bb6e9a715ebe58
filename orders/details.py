"""What an order says about its customer and its delivery. No rule depends on these fields.

To add one, declare it here, give `Customer` a column of the same name, and make the migration. The API, files,
the back office and erasure take it from this declaration.
"""

from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, get_type_hints

from babel import Locale as Language
from babel.core import get_global

from actors import added
from orders.text import fold
from orders.values import Email, Locale, Metadata, Name, Note, Short

#: Marks a field that says nothing about a person. Erasure empties all the others.
IMPERSONAL = object()


@dataclass(frozen=True)
class Address:
    name: Name = ""
    company: Name = ""
    line1: Name = ""
    line2: Name = ""
    city: Name = ""
    region: Name = ""
    postal_code: Name = ""
    country: Name = ""
    phone: Name = ""

    def __str__(self) -> str:
        """As on an envelope."""
        place = " ".join(filter(None, [self.postal_code, self.city]))
        lines = self.name, self.company, self.line1, self.line2, place, self.region, self.country, self.phone
        return "\n".join(filter(None, lines))


@dataclass(frozen=True, kw_only=True)
class Details:
    email: Email = ""
    name: Name = ""
    shipping_address: Address | None = None
    billing_address: Address | None = added(None)
    shipping_method: Annotated[Short, IMPERSONAL] = added("")
    note: Note = added("")
    vat_id: Short = added("")
    customer_id: Short = added("")
    locale: Annotated[Locale, IMPERSONAL] = added("")
    metadata: Metadata = added({})


NAMES = tuple(field.name for field in fields(Details))
PERSONAL = tuple(
    name
    for name, hint in get_type_hints(Details, include_extras=True).items()
    if IMPERSONAL not in getattr(hint, "__metadata__", ())
)


def values_of(holder: object) -> dict[str, Any]:
    """The details of a message or of a `Customer`, by name."""
    return {name: getattr(holder, name) for name in NAMES}


def erased() -> dict[str, Any]:
    """The personal details as erasure leaves them."""
    blank = Details()
    return {name: getattr(blank, name) for name in PERSONAL}


#: ISO 3166 leaves this code to its users, and CLDR has it for an unknown region.
UNKNOWN_COUNTRY = "ZZ"
_LANGUAGES = "en de fr es it nl pt pl cs sv da no fi tr el ru ar ja ko zh"


def tax_country(*addresses: Address | None) -> str:
    """The ISO 3166 code of the first country that is given.

    It goes into the journal, which erasure cannot change. So text that names no country must not get through.
    """
    written = next((country for one in addresses if one and (country := one.country.strip())), "")
    if not written or (len(written) == 2 and written.isascii()):
        return written.upper()
    codes = (_codes_by_name(language).get(fold(written)) for language in _LANGUAGES.split())
    return next(filter(None, codes), UNKNOWN_COUNTRY)


@cache
def _codes_by_name(language: str) -> dict[str, str]:
    names = {fold(name): code for code, name in Language(language).territories.items() if code.isalpha()}
    # These are the three-letter codes, such as USA.
    aliases = get_global("territory_aliases").items()
    return (
        names
        | {"eire": "IE"}
        | {alias.lower(): codes[0] for alias, codes in aliases if alias.isalpha() and len(codes) == 1}
    )
