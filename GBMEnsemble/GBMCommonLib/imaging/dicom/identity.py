"""Telling patients apart without showing who they are."""

import hashlib
import logging
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

_PLACEHOLDER = re.compile(r"(anon(ymous|ymized|ymised)?|unknown|none|noname|removed|deidentified|patient|name|id|0|x)*")
_HIDDEN = "***"
_quiet_lock = threading.RLock()


@dataclass(frozen=True)
class Identity:
    """Who a file belongs to, as its header spells it."""

    patient_id: str = field(repr=False)
    name: str = field(repr=False)
    birth_date: str = field(repr=False)

    @property
    def key(self) -> tuple[str, str, str]:
        """ID, family and given name, and birth date, free of spelling. What an anonymizer blanked is empty."""
        name = _folded("".join(self.name.split("=")[0].split("^")[:2]))
        return (
            "" if _is_placeholder(_folded(self.patient_id)) else self.patient_id,
            "" if _is_placeholder(name) else name,
            self.birth_date,
        )

    @property
    def check_code(self) -> str:
        """Enough to notice a different person, and too short to reveal one."""
        return short_hash(*self.key)[:4]

    @property
    def id_check_code(self) -> str:
        """The same for the ID alone; empty if there is none."""
        return self.key[0] and short_hash(self.key[0])[:4]

    def contradicts(self, other: "Identity") -> bool:
        """Whether a field that both give differs."""
        return any(own and theirs and own != theirs for own, theirs in zip(self.key, other.key, strict=True))

    def is_given_away_by(self, text: str) -> bool:
        """Whether a value, such as a national ID number, holds the birth date or the family and given name."""
        rest = replace(self, birth_date="").scrubbed(text)
        holds_name = rest.count(_HIDDEN) >= min(len(re.findall(r"[^\W\d_]{2,}", self.name)), 2) > 0
        return holds_name or replace(self, name="").scrubbed(text) != text

    def scrubbed(self, text: str) -> str:
        """Text from a header or a file name, with this patient's name and birth date hidden."""
        for pattern in self._private_patterns():
            text = re.sub(pattern, _HIDDEN, text, flags=re.IGNORECASE)
        return text

    def _private_patterns(self) -> Iterator[str]:
        name = self.key[1]
        # Research archives put the subject's code in both fields.
        is_code = name == _folded(self.patient_id) and any(letter.isdigit() for letter in name)
        if name and not is_code:
            for word in re.findall(r"[^\W\d_]{2,}", self.name):
                spellings = f"(?:{word}|{_folded(word)})"
                is_short = len(word) < 4 and word.isascii()
                yield rf"(?<![a-z]){spellings}(?![a-z])" if is_short else spellings
        if born := re.fullmatch(r"(\d\d)(\d\d)\W?(\d\d)\W?(\d\d)", self.birth_date):
            year, month, day = f"(?:{born[1]})?{born[2]}", born[3], born[4]
            for order in ((year, month, day), (day, month, year), (month, day, year)):
                yield r"[-./_ ]?".join(order)


def short_hash(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:8]


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Silence pydicom and highdicom, which quote any value that breaks the standard, names included."""
    loggers = [logging.getLogger(library) for library in ("pydicom", "highdicom")]
    with _quiet_lock, warnings.catch_warnings(action="ignore"):
        levels = [logger.level for logger in loggers]
        try:
            for logger in loggers:
                logger.setLevel(logging.CRITICAL)
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


def _folded(text: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", text).casefold() if letter.isalnum())


def _is_placeholder(folded: str) -> bool:
    return _PLACEHOLDER.fullmatch(folded) is not None
