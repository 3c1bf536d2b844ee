"""Keeping a resumed training run true to how it began."""

import json
from pathlib import Path

from GBMCommonLib.errors import InputError


def claim_setting(folder: Path, setting: str, value: object) -> None:
    """Record a setting, so that a run never resumes from a checkpoint made with another."""
    record, text = folder / f"{setting}.json", json.dumps(value)
    if record.exists() and record.read_text(encoding="utf-8") != text:
        raise InputError(f"{folder} holds a training run with other {setting}; choose an empty folder.")
    record.write_text(text, encoding="utf-8")
