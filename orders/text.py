import unicodedata


def fold(text: str) -> str:
    """Text as it is searched: without case or accents, in any script."""
    if text.isascii():
        return text.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
