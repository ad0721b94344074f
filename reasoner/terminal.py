"""Escaping of the characters that let a name move the cursor, send a terminal command or reorder a line."""

_BIDI_CONTROLS = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))  # embeddings, overrides and isolates
_LINE_SEPARATORS = 0x2028, 0x2029
# JSON encoders escape only C0. The others get JSON's notation, so that escaped JSON parses to the same values.
_ESCAPES = {code: repr(chr(code))[1:-1] for code in range(0x20)} | {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), *_LINE_SEPARATORS, *_BIDI_CONTROLS)
}


def escape_control_characters(text: str, keep: str = "") -> str:
    """Return `text` with backslash escapes for all control characters except those in `keep`."""
    if text.isprintable():
        return text
    return text.translate(_ESCAPES | {ord(character): character for character in keep})
