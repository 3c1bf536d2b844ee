"""Words and numbers as people type them in a table."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

_BLANKS = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "missing", "-", "–", "\N{EM DASH}", "."}
_INVISIBLE = dict.fromkeys((0x0, 0x1A, 0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF))
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?P<mark>[,.])\d{3}(?!(?P=mark))[,.]\d+|(?P<gap>[ '\u2019])\d{3}([,.]\d+)?)")
"""Thousands whose mark cannot be taken for a decimal one."""
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def squeezed(text: str) -> str:
    """Lower-case letters and digits only, so that 'NCE-T2 (mL)' equals 'nce_t2_ml'."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))


def tidied(text: str) -> str:
    """Without stray spaces or the invisible characters of pasted text, and with accents joined to their letters."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_INVISIBLE)).split())


def is_blank(text: str) -> bool:
    return text.strip().casefold() in _BLANKS


def parse_number(text: str) -> float | None:
    """A finite number with a decimal point or a decimal comma, or None."""
    plain = tidied(text).replace("\N{FULLWIDTH FULL STOP}", ".")
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped["mark"] or grouped["gap"], "")
    plain = plain.replace(",", ".").replace("−", "-")
    return float(plain) + 0.0 if _NUMBER.fullmatch(plain) else None


def name_key(name: str) -> str:
    """Equal for two spellings of a name that differ only in letter case, spacing, a final period or Unicode form."""
    return unicodedata.normalize("NFKC", tidied(name)).casefold().rstrip(".")


def name_order(name: str) -> tuple[list[str], str]:
    """Sorts names as people do: P2 before P10."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name_key(name))], name


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name's most frequent spelling, whatever the order of the names."""
    counts = Counter(names)
    variants = defaultdict(list)
    for name in counts:
        variants[name_key(name)].append(name)
    usual = {key: min(spellings, key=lambda name: (-counts[name], name)) for key, spellings in variants.items()}
    return {name: usual[name_key(name)] for name in counts}


def as_text(text: str) -> str:
    """The cell with an apostrophe in front, if a spreadsheet would otherwise run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
