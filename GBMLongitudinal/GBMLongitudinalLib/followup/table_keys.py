"""The columns that the tables of volumes and of events share: the patient and the time point."""

import re

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup.spreadsheet import Row
from GBMLongitudinalLib.followup.timepoints import Timepoint, parse_timepoint

KEY_SYNONYMS = {
    **dict.fromkeys(("patientid", "subject", "subjectid", "case", "caseid"), "patient"),
    **dict.fromkeys(("visit", "date", "scandate", "studydate"), "timepoint"),
}


def row_timepoint(row: Row, day_first: bool | None) -> Timepoint:
    text = row.required("timepoint")
    try:
        return parse_timepoint(text, "", day_first)
    except InputError as error:
        if re.fullmatch(r"[345]\d{4}", text):
            raise InputError(
                f"'{text}' in {row.where} looks like a spreadsheet's number for a date; format the column as dates."
            ) from error
        # Asked again with the row's name, which would otherwise make every row miss the parser's cache.
        return parse_timepoint(text, row.where, day_first)
