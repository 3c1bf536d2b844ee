"""Looking up attributes in DICOM headers."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import pydicom
from pydicom.datadict import keyword_dict
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue

_LONGEST_SHARED_BYTES = 256

KnownValues = dict[tuple, Any]
"""Decoded values by their bytes. The files of a series repeat nearly all, and pydicom is slow to decode one."""


def read_header(path: Path) -> Dataset:
    """The dataset, with large values such as the pixels left on disk until they are used."""
    dataset = pydicom.dcmread(path, defer_size="64 KB", force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian
    return dataset


class Tags:
    """The attributes of a dataset, or of an item in one of its sequences."""

    def __init__(self, dataset: Dataset, known: KnownValues | None = None, character_set: str = "") -> None:
        self._dataset, self._known = dataset, {} if known is None else known
        self._elements = {int(tag): element for tag, element in dataset.items()}
        self._items: dict[str, list[Tags]] = {}
        self._character_set = character_set
        self._character_set = self.text("SpecificCharacterSet") or character_set

    def __contains__(self, keyword: str) -> bool:
        return keyword_dict[keyword] in self._elements

    def undecoded(self, keyword: str) -> RawDataElement | None:
        element = self._elements.get(keyword_dict[keyword])
        return element if isinstance(element, RawDataElement) else None

    def get(self, keyword: str) -> Any:
        if keyword not in self:
            return None
        raw = self.undecoded(keyword)
        if raw is None or raw.value is None or raw.length > _LONGEST_SHARED_BYTES:
            return self._dataset.get(keyword)
        key = keyword, raw.VR, raw.value, raw.is_little_endian, self._character_set
        if key not in self._known:
            self._known[key] = self._dataset.get(keyword)
        return self._known[key]

    def text(self, keyword: str) -> str:
        return str(self.get(keyword) or "").strip()

    def items(self, keyword: str) -> list["Tags"]:
        if keyword not in self._items:
            self._items[keyword] = [Tags(item, self._known, self._character_set) for item in self.get(keyword) or ()]
        return self._items[keyword]


class FrameTags:
    """A frame's attributes, whether they stand in its own functional groups, the shared ones or the dataset."""

    def __init__(self, file: Tags, index: int | None) -> None:
        self.file, self.index = file, index
        own = [] if index is None else [file.items("PerFrameFunctionalGroupsSequence")[index]]
        self._groups = [*own, *file.items("SharedFunctionalGroupsSequence")]

    def values(self, keyword: str, macro: str = "") -> list[Any]:
        holders = [item for group in self._groups if macro for item in group.items(macro)]
        for holder in (*holders, self.file):
            value = holder.get(keyword)
            if value is not None and value != "":
                return list(value) if isinstance(value, MultiValue | list) else [value]
        return []

    def numbers(self, keyword: str, macro: str, count: int) -> tuple[float, ...]:
        """Exactly `count` finite numbers, or none."""
        with suppress(ValueError, TypeError):
            numbers = tuple(map(float, self.values(keyword, macro)))
            if len(numbers) == count and all(map(math.isfinite, numbers)):
                return numbers
        return ()

    def number(self, keyword: str, macro: str = "") -> float | None:
        return next(iter(self.numbers(keyword, macro, 1)), None)

    def integer(self, keyword: str, macro: str = "") -> int | None:
        number = self.number(keyword, macro)
        return None if number is None else int(number)
