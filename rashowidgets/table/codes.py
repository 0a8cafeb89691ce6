"""Telling codes, such as postal codes and diagnoses, from quantities."""

import re
from collections.abc import Collection, Hashable

_START = r"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))"
_CODES = (
    r"zip|plz|fips|zcta|naics|isbn|sku|icd[\W_]?(9|10|11)?(cm)?|(tele)?phone[\W_]?(number|no|nr)"
    r"|(zip|post|postal|area|diagnosis|diag|dx|icd\d*|product|country|county|state|region)[\W_]?code"
)
_CODE_NAME = re.compile(rf"{_START}(?i:{_CODES})[\W_]?\d?$")
# These may also name a count or a grade, so they speak only for cells that are text or have dots.
_LIKELY_NAME = re.compile(
    rf"{_START}(?i:{_CODES}|(?<!of[\W_])code|version|diagnosis|diag_?\d|(tele)?phone)[\W_]?\d?$"
)
_STEMS = re.compile("zip|plz|fips|zcta|naics|isbn|sku|icd|phone|code|version|diag")
_CODE = re.compile(r"\+?[0-9A-Za-z][-0-9A-Za-z. ]*")
_PADDED = re.compile(r"0[0-9]+(\.[0-9]+)?|0[xX][0-9a-fA-F]+")
_DOTTED = re.compile(r"[0-9]+(\.[0-9]+)?")
_EXACT_DIGITS = 15


def names_codes(name: Hashable) -> bool:
    """Whether even numbers are codes under this name."""
    return may_name_codes(name) and bool(_CODE_NAME.search(str(name)))


def may_name_codes(name: Hashable) -> bool:
    return bool(_STEMS.search(str(name).lower()) and _LIKELY_NAME.search(str(name)))


def likely_code_names(names: Collection[str]) -> set[str]:
    """One search spares a table of thousands of columns as many."""
    return set(filter(may_name_codes, names)) if _STEMS.search(" ".join(names).lower()) else set()


def are_codes(name: Hashable, texts: list[str]) -> bool:
    """Whether distinct texts that look like numbers are codes: by name, zeros or length."""
    if may_name_codes(name) and all(map(_CODE.fullmatch, texts)):
        return (
            names_codes(name)
            or not all(map(str.isdigit, texts))
            or min(map(len, texts), default=0) > 2
        )
    if any(map(_PADDED.fullmatch, texts)) and all(map(_CODE.fullmatch, texts)):
        # Measurements in a fixed width are padded too, but all have as many decimals.
        decimals = {len(cell.partition(".")[2]) for cell in texts}
        return len(decimals) > 1 or decimals == {0}
    return all(map(str.isdigit, texts)) and max(map(len, texts), default=0) > _EXACT_DIGITS


def merge_as_numbers(texts: list[str]) -> bool:
    """Whether distinct texts such as 1.1 and 1.10 would be one number."""
    dotted = [cell for cell in texts if "." in cell]
    return all(map(_DOTTED.fullmatch, texts)) and len({*map(float, dotted)}) < len(dotted)
