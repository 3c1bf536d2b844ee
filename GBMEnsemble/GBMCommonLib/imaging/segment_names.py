"""Which compartment a segment's name or coded terminology stands for.

Only whole phrases count. A search for keywords would read "non-enhancing" as enhancing and "tumor without necrosis"
as necrosis.
"""

import re
import unicodedata

from GBMCommonLib.imaging.compartments import Compartment

Code = tuple[str, str]
"""A coding scheme and a value in it."""

_PHRASES = {
    Compartment.ENHANCING: (
        "enhancing, enhancement, enhanced, enhancing core, enhancing rim, enhancing residual, residual enhancing, "
        "residual enhancement, et, ce, cet"
    ),
    # A label that mixes necrosis with non-enhancing core is read as necrosis, as in `conventions`.
    Compartment.NECROSIS: (
        "necrosis, necrotic, necrotic core, central necrosis, ncr, ncr net, netc, necrosis non enhancing, "
        "necrotic non enhancing, necrotic non enhancing core, necrosis non enhancing core"
    ),
    Compartment.EDEMA: (
        "edema, oedema, edematous, edematous invaded, ed, snfh, flair, t2 flair, flair abnormality, "
        "t2 flair abnormality, flair hyperintensity, t2 flair hyperintensity, t2 hyperintensity, nce t2, "
        "non enhancing flair hyperintensity, non enhancing t2 flair abnormality"
    ),
    Compartment.NON_ENHANCING: "non enhancing, non enhanced, unenhancing, net, nce, ncet",
    Compartment.CAVITY: "cavity, resection cavity, surgical cavity, postoperative cavity, rc",
}
_HEALTHY_PHRASES = (
    "background, brain, brain mask, normal brain, healthy brain, normal, healthy, skull, csf, ventricle, ventricles, "
    "white matter, gray matter, grey matter"
)
_FILLERS = {
    *("tumor", "tumour", "lesion", "region", "tissue", "segment", "label", "and", "or", "the"),
    *("contrast", "gd", "gadolinium", "peritumoral", "peritumoural", "surrounding", "vasogenic", "left", "right"),
}
# Older objects code in SNOMED RT.
_RETIRED_CODES = {("SRT", "M-54000"): Compartment.NECROSIS, ("SRT", "M-36300"): Compartment.EDEMA}


def _squeezed(phrases: str) -> list[str]:
    return phrases.replace(" ", "").split(",")


_BY_PHRASE = {phrase: compartment for compartment, phrases in _PHRASES.items() for phrase in _squeezed(phrases)}
_BY_CODE = {compartment.code[:2]: compartment for compartment in Compartment} | _RETIRED_CODES


def compartment_named(name: str) -> Compartment | None:
    """The compartment of a name such as "Enhancing tumour 2", "GD-enhancing tumor (ET)" or "NCR/NET"."""
    meanings = {_BY_PHRASE.get(_phrase(part)) for part in re.split(r"[()]", name) if _phrase(part)}
    return meanings.pop() if len(meanings) == 1 else None


def compartment_coded(code: Code | None) -> Compartment | None:
    return _BY_CODE.get(code) if code else None


def names_healthy_tissue(name: str) -> bool:
    # Without its filler, "brain tumor" would be "brain".
    return not re.search("tumou?r|lesion", name, re.IGNORECASE) and _phrase(name) in _squeezed(_HEALTHY_PHRASES)


def terminology_code(tags: str) -> Code | None:
    """The coded type in a Slicer segment's TerminologyEntry tag, or in all its tags as a .seg.nrrd joins them."""
    found = re.search(r"[^~|]*~[^~|]*~([^~^|]+)\^([^~^|]+)\^", tags)
    return (found[1], found[2]) if found else None


def _phrase(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFKC", name))
    return "".join(
        word for word in re.findall(r"t[12]\b|[^\W\d_]+", spaced.lower().replace("_", " ")) if word not in _FILLERS
    )
