"""What a series description, or a scan's name, says of the scan."""

import re

# Patterns are matched against whole words, in lower case and joined by single spaces.
_NOT_ANATOMICAL = (
    r"loc|locali[sz]er|locator|\w*scout\w*|survey|scano\w*|cal|calibration|asset|"
    r"\w*dwi|dw|dti|diff\w*|[de]?adc|tracew?|ep[23]d|epi|perf\w*|dsc|dce|pwi|asl|r?cb[vf]|bold|fmri|"
    r"swi|swan|\w*star|hemo|t2w? (?:ffe|f?gre|fl2d)|merge|medic|tof|mra|mrv|angio|m ?ip|minip|"
    r"sub(?! [a-z]*\d\d)|subtract\w*|(?:t[12]|b[01]|field)?map|mapping|phase|inv[12]|pd|dir|stir|fgatir|"
    r"(?:3d)?ciss\w*|ci3d|fiesta|trufi|basg|b ?ffe|\w*ssfp|myelo|screen ?save|spine|cervical|lumbar"
)
_PREFIX = r"(?:[se]|[23]d)?(?:ax|axial|tra|sag|cor)?"
_WEIGHTINGS = {
    "t1": rf"ct1|{_PREFIX}t1\w*|(?:me)?(?:mp2? ?)?rage|[fi]?spgr|bravo|tfe|vibe|tfl",
    "flair": r"\w*flair\w*|dark ?fluid|da fl|tirm",
    "t2": rf"{_PREFIX}t2\w*",
}
_AGENT = r"(?:[ck]ontrast\w*|gad\w*|gd|km|mdc|ce|enh|enhanced)"
_AGENT_IN_PHRASE = rf"(?:{_AGENT}|con|cm)"
_NOT_OF_CONTRAST = r"(?! ?(?:op|(?:operat|surg|radiat|radio|treat|biop)\w*|rt|tx|procedure|fossa|scan)\b)"
_BEFORE_CONTRAST = (
    rf"(?:{_PREFIX}t1w?)?pre{_NOT_OF_CONTRAST}(?: ?{_AGENT_IN_PHRASE})?|(?:non|no) ?{_AGENT_IN_PHRASE}|"
    rf"(?:without|w ?o|ohne|sans|sin|senza)(?: {_AGENT_IN_PHRASE})?|nativ\w*|plain|unenhanced|minus c"
)
_AFTER_CONTRAST = (
    rf"(?:{_PREFIX}t1w?)?post{_NOT_OF_CONTRAST}{_AGENT_IN_PHRASE}?|{_AGENT}|dotarem|prohance|multihance|magnevist|"
    rf"clariscan|omniscan|plus cm?|c plus|{_PREFIX}t1w?(?: c|c|ce|gd|km)|ct1"
)


def unsuitable_word(description: str) -> str | None:
    """The word that marks a scan as none of the four sequences, such as 'dwi'."""
    return _find(_NOT_ANATOMICAL, _words(description))


def weighting_word(description: str) -> tuple[str, str] | None:
    """'t1', 't2' or 'flair', and the word that says so. A "T1 FLAIR" is a T1."""
    words = _words(description)
    return next(((kind, word) for kind, pattern in _WEIGHTINGS.items() if (word := _find(pattern, words))), None)


def contrast_word(description: str) -> tuple[str, str] | None:
    """'before' or 'after' the injection, and the words that say so. None if it says neither, or both."""
    words = _words(description)
    before = _find(_BEFORE_CONTRAST, words)
    after = _find(_AFTER_CONTRAST, re.sub(rf"\b(?:{_BEFORE_CONTRAST})\b", "|", words))
    if before:
        return None if after else ("before", before.replace("minus c", "-c"))
    return ("after", after.replace("plus c", "+c").replace("c plus", "c+")) if after else None


def _words(description: str) -> str:
    spelled = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", description).lower().replace("+", " plus ")
    spelled = re.sub(r"(?<=\s)-c\b", " minus c", re.sub(r"t2w?\*", "t2star ", spelled))
    return " ".join(re.findall(r"[^\W_]+", spelled))


def _find(pattern: str, words: str) -> str | None:
    found = re.search(rf"\b(?:{pattern})\b", words)
    return found[0] if found else None
