import zipfile
from datetime import date

import openpyxl
import pytest

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.followup import sheets
from GBMLongitudinalLib.followup.cells import parse_number
from GBMLongitudinalLib.followup.event_table import read_event_table, with_events
from GBMLongitudinalLib.followup.limits import MAX_RATERS, MAX_TABLE_MB, MAX_TABLE_ROWS, MAX_VISITS
from GBMLongitudinalLib.followup.volume_table import read_volume_table

HEADER = "patient,timepoint,rater,cet_ml,nce_t2_ml\n"
CLEAN = HEADER + "P1,2024-01-15,Anna,16.887,13.5\nP1,2024-03-04,Anna,0,\nP1,2024-03-04,Ben,4.5,43.25\n"
EXPECTED = [("P1", 15, "Anna", 16.887, 13.5), ("P1", 64, "Anna", 0, None), ("P1", 64, "Ben", 4.5, 43.25)]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="volumes.csv"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


def values(path):
    return [
        (patient.name, visit.timepoint.number - date(2023, 12, 31).toordinal(), rater, each.cet_ml, each.nce_t2_ml)
        for patient in read_volume_table(path).patients
        for visit in patient.visits
        for rater, each in sorted(visit.measurements.items())
    ]


VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("16.887", '"16,887"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Volumes; by rater, 2024\n\n" + CLEAN,
    "empty rows and a footnote": CLEAN.replace("\n", "\n,,,,\n\n") + "Exported on Monday",
    "other column order": "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    "a header in words": CLEAN.replace(HEADER, "Patient ID,Time point,RATER,CET (mL),NCE-T2 [mL]\n"),
    "stray spaces": CLEAN.replace(",", " ,\N{NO-BREAK SPACE}"),
    "letter case": CLEAN.replace("P1,2024-03-04,Anna", "p1,2024-03-04,anna\N{ZERO WIDTH SPACE}"),
    "other dates": CLEAN.replace("2024-01-15", "15/01/2024").replace("2024-03-04", "04/03/2024"),
    "two spellings of one date": CLEAN.replace("2024-03-04,Ben", "4 Mar 2024,Ben"),
    "units and NA": CLEAN.replace("13.5", "13.5 mL").replace("0,\n", "0,NA\n"),
    "a row of units and a total": CLEAN.replace(HEADER, HEADER + ",,,mL,mL\n") + "Total,,,21.4,56.8\n",
    "two tables joined": CLEAN.replace("P1,2024-03-04,Ben", HEADER + "P1,2024-03-04,Ben"),
    "a column of remarks": CLEAN.replace("_ml\n", "_ml,remarks\n").replace("13.5\n", '13.5,"motion,\nrepeat"\n'),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(saved, variant):
    assert values(saved(VARIANTS[variant])) == EXPECTED


def test_a_workbook_reads_like_the_clean_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Volumes")
    for row in (["Trial volumes"], [], [None, *HEADER.strip().split(",")]):
        sheet.append(row)
    sheet.append([None, "P1", date(2024, 1, 15), "Anna", 16.887, "13,5", "checked"])
    sheet.append([None, "P1", date(2024, 3, 4), "Anna", 0])
    sheet.append([None, "P1", "2024-03-04", "Ben", 4.5, 43.25])
    workbook.save(tmp_path / "volumes.xlsx")
    assert values(tmp_path / "volumes.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("P1,05/06/2024,Anna,1,1", "ambiguous"),
        ("P1,45306,Anna,1,1", "number for a date"),
        ("P1,2024-03-04,ben,4.5,43.25", "duplicate"),
        ("P1,2024-06-01,Anna,-1,1", "negative"),
        ("P1,2024-06-01,Anna,inf,1", "not a number"),
        ("P1,2024-06-01,Anna,16887,1", "not mm³"),
        ("P1,2024-06-01,Anna,1,5,2,5", "more cells"),
        ("P1;2024-06-01;Anna;1.5;2.5", "in one cell"),
        (",2024-06-01,Anna,1,1", "patient is empty"),
        ('P1,2024-06-01,"Anna,1,1\nP1,2024-07-01,Anna,1,1', "not closed"),
    ],
)
def test_a_doubtful_row_is_named_with_its_cause(saved, row, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_volume_table(saved(CLEAN + row + "\n"))
    assert "row 5" in str(refusal.value)
    assert "volumes.csv" in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (CLEAN.replace("cet_ml", "cet_mm3"), "volumes.csv", "no column named cet_ml;"),
        (CLEAN.replace("_ml\n", "_ml,CET (mL)\n"), "volumes.csv", "two columns for cet_ml"),
        (HEADER, "volumes.csv", "no rows"),
        ("", "volumes.csv", "no column"),
        (CLEAN.replace("Anna", "Zoë").encode("cp1252"), "volumes.csv", "UTF-8"),
        (CLEAN, "volumes.xlsx", "not a readable workbook"),
        (CLEAN, "volumes.xls", "save it as .xlsx"),
    ],
)
def test_a_file_that_is_no_volume_table_says_why(saved, content, name, cause):
    with pytest.raises(InputError, match=cause):
        read_volume_table(saved(content, name))


def test_a_workbook_with_a_damaged_sheet_gets_a_message(tmp_path):
    workbook = openpyxl.Workbook()
    for line in CLEAN.splitlines():
        workbook.active.append(line.split(","))
    workbook.save(tmp_path / "whole.xlsx")
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(tmp_path / "cut.xlsx", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[:-200] if name.endswith("sheet1.xml") else whole.read(name))
    with pytest.raises(InputError, match="not a readable workbook"):
        read_volume_table(tmp_path / "cut.xlsx")


def test_a_numbered_patient_is_no_comment(saved):
    path = saved(HEADER + "# 12,pre,Anna,1,1\n# checked, twice\n")
    assert [patient.name for patient in read_volume_table(path).patients] == ["# 12"]


def test_a_table_may_give_diameters(saved):
    path = saved(HEADER.strip() + ",longest_mm,perpendicular_mm\nP1,pre,Anna,3,1,30,9.5\n")
    measurement = read_volume_table(path).patients[0].visits[0].measurements["Anna"]
    assert (measurement.spd_mm2, measurement.measurable) == (285, False)


def test_a_program_is_known_by_its_name_unless_the_table_says_otherwise(saved):
    rows = "P1,pre,nnU-Net,1,1,\nP1,pre,Bernet,1,1,\nP1,pre,B,1,1,yes\nP1,pre,auto corrected,1,1,no\n"
    visit = read_volume_table(saved(HEADER.strip() + ",automatic\n" + rows)).patients[0].visits[0]
    assert {rater for rater, each in visit.measurements.items() if each.automatic} == {"nnU-Net", "B"}


def test_too_many_visits_or_raters_are_refused(saved):
    visits = [f"P1,day-{day},Anna,1,1\n" for day in range(MAX_VISITS + 1)]
    assert len(read_volume_table(saved(HEADER + "".join(visits[1:]))).patients[0].visits) == MAX_VISITS
    with pytest.raises(InputError, match="1,001 visits"):
        read_volume_table(saved(HEADER + "".join(visits)))
    with pytest.raises(InputError, match="51 raters"):
        read_volume_table(saved(HEADER + "".join(f"P1,pre,R{number},1,1\n" for number in range(MAX_RATERS + 1))))


def test_too_large_a_table_is_refused_before_it_is_parsed(saved, monkeypatch):
    monkeypatch.delattr(sheets, "_parsed")
    with pytest.raises(InputError, match="500,000 rows"):
        read_volume_table(saved(HEADER + "P,pre,R,1,1\n" * (MAX_TABLE_ROWS + 100)))
    path = saved(CLEAN)
    with path.open("ab") as file:
        file.truncate(MAX_TABLE_MB * 10**6 + 1)
    with pytest.raises(InputError, match="100 MB"):
        read_volume_table(path)


def test_events_are_read_in_peoples_words(saved):
    rows = "p1;14.1.2024;Surgery;biopsy, resection\nP1;1.3.2024;End of radiotherapy;\n"
    rows += "P1;4.3.2024;Dexamethasone;1,5 mg\n"
    rows += "P1;4.3.2024;Clinical status;Deteriorated\nP1;4.3.2024;new lesion;no\nP1;4.3.2024;progression;N\n"
    table = read_event_table(saved("Patient;Date;Event;Value\n" + rows, "events.csv"))
    events = with_events(read_volume_table(saved(CLEAN)), table).patients[0].events
    expected = [
        ("surgery", "biopsy, resection"),
        ("radiotherapy-end", ""),
        ("clinical", "worse"),
        ("steroids", "1.5"),
    ]
    assert [(event.kind, event.value) for event in events] == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("P1,2024-01-14,sugery,", "'sugery' in row 2"),
        ("P1,2024-01-14,steroids,some", "dose 'some' in row 2"),
        ("P1,2024-01-14,clinical,tired", "status 'tired' in row 2"),
        ("P1,2024-01-14,steroids,2\nP1,2024-01-14,steroids,4", "duplicate in row 3"),
        ("P1,2024-01-14,new-lesion,equivocal", "'equivocal' in row 2"),
        ("P1,2024-01-14,new-lesion,NA", "'NA' in row 2"),
        ("P1,2024-01-14,progression,pseudoprogression", "write yes or no"),
        ("P1,2024-01-14,histology,tumor?", "write yes or no"),
        ("P7,2024-01-14,surgery,", "no row for P1"),
    ],
)
def test_an_event_that_would_otherwise_be_lost_is_refused(saved, rows, cause):
    with pytest.raises(InputError, match=cause):
        with_events(
            read_volume_table(saved(CLEAN)), read_event_table(saved(f"patient,timepoint,event,value\n{rows}", "e"))
        )


@pytest.mark.parametrize("text", ["1,040.5", "1.040,5", "1\N{NO-BREAK SPACE}040,5", "1'040.5"])
def test_thousands_are_read_where_their_mark_cannot_be_a_decimal_one(text):
    assert parse_number(text) == 1040.5
    assert (parse_number("1,040"), parse_number("1.040.5"), parse_number("10 40")) == (1.04, None, None)


def test_accents_as_a_mac_stores_them_give_the_same_name(tmp_path):
    (tmp_path / "a.csv").write_text("patient,timepoint,rater,cet_ml,nce_t2_ml\nP1,pre,Zoe\u0308,1,2", encoding="utf-8")
    assert read_volume_table(tmp_path / "a.csv").raters == ("Zo\u00eb",)
