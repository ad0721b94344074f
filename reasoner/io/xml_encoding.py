"""Converts an XML or RDF document to UTF-8, the only encoding that pyoxigraph reads."""

import codecs
import re

from reasoner.errors import ReasonerError

_DECLARED_ENCODING = re.compile(rb"""(\s*<\?xml[^>]*?\sencoding\s*=\s*["'])([\w.:-]+)""")


def convert_to_utf8(data: bytes, location: str) -> bytes:
    """Return `data` in UTF-8 without a byte order mark. Its encoding is that of the mark or of the XML declaration."""
    declaration = _DECLARED_ENCODING.match(data)
    encoding = declaration[2].decode() if declaration else "utf-8"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif encoding.lower() in ("utf-8", "utf-16"):  # a declaration that is readable as ASCII is not in UTF-16
        encoding = "utf-8"
    try:
        data = data.removeprefix(codecs.BOM_UTF8) if encoding == "utf-8" else data.decode(encoding).encode()
    except (LookupError, UnicodeError) as error:
        raise ReasonerError(f'{location}: cannot be decoded as "{encoding}" ({error}). Save it as UTF-8.') from error
    declaration = _DECLARED_ENCODING.match(data)
    if declaration is None or declaration[2].lower() == b"utf-8":
        return data
    return declaration[1] + b"UTF-8" + data[declaration.end() :]
