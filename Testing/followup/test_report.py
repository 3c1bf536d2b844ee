import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from followup.builders import a_folder, a_patient, read_csv
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.outputs import UNEDITED_FIELD
from GBMLongitudinalLib.cli import main
from GBMLongitudinalLib.compartments.pipeline import segment_visit
from GBMLongitudinalLib.followup.study import Study
from GBMLongitudinalLib.followup.volume_table import read_volume_table
from GBMLongitudinalLib.report import writing
from GBMLongitudinalLib.report.layout import REPORT_FILES
from GBMLongitudinalLib.report.tables import write_csv
from GBMLongitudinalLib.report.writing import write_report

HEADER = ("patient", "timepoint", "rater", "cet_ml", "nce_t2_ml")


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.addresses, self.headings, self.text = [], [], [], ""
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data
        if self.tags[-1:] == ["h2"] and data.strip():
            self.headings.append(data)


def report(source, out, *options):
    assert main(["report", str(source), "--out", str(out), *map(str, options)]) == 0
    return out


def contents(folder, names=REPORT_FILES):
    return [(folder / name).read_bytes() for name in names]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("démo 患者")
    assert main(["demo", "--out", str(out)]) == 0
    return out


def test_the_demo_shows_a_response_and_then_a_recurrence_with_a_new_lesion(demo):
    rows = [row for row in read_csv(demo / "response.csv") if row["rater"] == "Rater-1"]
    assert [row["category"] for row in rows] == ["NE", "NE", "baseline", "PR", "PR", "PD"]
    assert "new measurable lesion" in rows[-1]["reasons"]


def test_the_page_is_self_contained_and_opens_with_the_conclusion(demo):
    page = Page(demo)
    assert page.headings[:3] == ["Progressive disease at month-12", "Trend curves", "Key image of each visit"]
    assert page.headings[-1] == "Methods and versions"
    assert "Agreement between raters" in page.headings
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert page.tags.count("img") == 6 + 5 + 6 * 4


@pytest.mark.parametrize("basis", ["volume", "diameters"])
def test_the_table_that_we_write_gives_the_same_results_as_the_labels(demo, tmp_path, basis):
    events = demo / "Synthetic patient" / "events.csv"
    report(demo / "volumes.csv", tmp_path, "--events", events, "--basis", basis)
    same = ("volumes.csv", "disagreement.csv", "response.csv")[: 3 if basis == "volume" else 2]
    assert contents(tmp_path, same) == contents(demo, same)
    assert ("mm²" in read_csv(tmp_path / "response.csv")[-1]["reasons"]) == (basis == "diameters")


ROWS = st.dictionaries(
    st.tuples(
        st.sampled_from(["P1", "P2"]), st.sampled_from(["pre", "post", "day-40", "week-20"]), st.sampled_from("ABC")
    ),
    st.tuples(*[st.sampled_from([None, 0, 0.05, 0.7, 3.3, 20])] * 2),
    min_size=1,
)


@settings(max_examples=20)
@given(ROWS, st.randoms())
def test_the_order_of_rows_changes_nothing(tmp_path_factory, volumes, random):
    rows, results = [(*key, *values) for key, values in volumes.items()], []
    for _ in range(2):
        folder = tmp_path_factory.mktemp("order")
        write_csv(folder / "table.csv", HEADER, rows)
        write_report(folder, read_volume_table(folder / "table.csv"))
        results.append(contents(folder))
        random.shuffle(rows)
    assert results[0] == results[1]


@settings(max_examples=15)
@given(st.lists(st.tuples(*[st.sampled_from([None, 0, 1, 2, 9])] * 3), min_size=2, max_size=5), st.permutations("ABC"))
def test_the_order_of_raters_changes_nothing(tmp_path_factory, volumes, names):
    results = []
    for raters in ("ABC", names):
        visits = {f"month-{month}": dict(zip(raters, each, strict=True)) for month, each in enumerate(volumes)}
        findings = write_report(tmp_path_factory.mktemp("raters"), Study((a_patient(visits),)))
        place = list(raters).index
        pairs = {
            (row.compartment, *sorted(map(place, (row.rater_a, row.rater_b)))): (row.disagreements, row.total)
            for row in findings.disagreements
        }
        results.append(
            (pairs, {(each.timepoint, place(each.rater)): each.reasons for each in findings.responses["P1"]})
        )
    assert results[0] == results[1]


@pytest.mark.parametrize("patients", [1, 2])
def test_names_stay_text_in_the_page_and_in_a_spreadsheet(tmp_path, patients):
    names, raters = ["=1+1<script>", "@P\"><img src='x'>"][:patients], ("-A</title><script>", "+B {{ 7 * 7 }} $x$")
    visits = {"day-0": dict.fromkeys(raters, 5), "day-50": dict(zip(raters, (2, 9), strict=True))}
    study = Study(tuple(a_patient(visits, [("day-0", "surgery", "<script>")], name) for name in names))
    write_report(tmp_path, study)
    page = Page(tmp_path)
    assert {"script", "img"}.isdisjoint(page.tags)
    assert all(name in page.text for name in (*names, *raters))
    cells = [cell for name in REPORT_FILES[1:] for row in read_csv(tmp_path / name) for cell in row.values()]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    again = read_volume_table(tmp_path / "volumes.csv")
    assert ([patient.name for patient in again.patients], again.raters) == (names, study.raters)


def test_the_input_table_is_never_overwritten(tmp_path, capsys):
    write_csv(tmp_path / "volumes.csv", HEADER, [("P1", "pre", "A", 1, 2)])
    before = contents(tmp_path, ["volumes.csv"])
    assert main(["report", str(tmp_path / "volumes.csv"), "--out", str(tmp_path)]) == 1
    assert "overwrite" in capsys.readouterr().err
    assert (contents(tmp_path, ["volumes.csv"]), len(list(tmp_path.iterdir()))) == (before, 1)


def test_an_interrupted_report_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    write_report(tmp_path, Study((a_patient({"pre": 1}),)))
    before = contents(tmp_path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writing, "write_patient_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_report(tmp_path, Study((a_patient({"pre": 2}),)))
    assert (contents(tmp_path), len(list(tmp_path.iterdir()))) == (before, len(REPORT_FILES))


def test_a_report_can_be_written_again_inside_the_patients_folder(tmp_path):
    folder = a_folder(tmp_path / "P1", {"pre": 9, "post": 5})
    first, second = (contents(report(folder, folder / "report", "--labels", "native")) for _ in range(2))
    assert first == second


def test_a_failure_is_one_sentence(tmp_path, capsys):
    folder = a_folder(tmp_path / "P1", {"pre": 9})
    assert main(["report", str(folder), "--out", str(tmp_path / "out")]) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "labels-Anna.nii.gz" in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["report", "cohort"])
def test_a_convention_for_a_misspelled_rater_is_refused(tmp_path, capsys, command):
    folder = a_folder(tmp_path / "trial" / "P1", {"pre": 9})
    source, options = folder if command == "report" else folder.parent, ["--labels=native", "--labels=Benn=brats2024"]
    assert main([command, str(source), "--out", str(tmp_path / "out"), *options]) == 1
    assert "'Benn', who has no file; spell the rater as the files do (Anna, Ben)" in capsys.readouterr().err


def test_a_corrected_outline_stays_in_the_results_and_one_of_a_removed_visit_does_not(tmp_path):
    folder, out = a_folder(tmp_path / "P1", {"pre": 9, "post": 5}, ["GBMVolumetry"]), tmp_path / "out"
    corrected = report(folder, out, "--labels", "native") / "outlines" / "pre" / "labels-GBMVolumetry.seg.nrrd"
    as_saved_by_slicer = corrected.read_bytes().replace(UNEDITED_FIELD.encode(), b"Other")
    corrected.write_bytes(as_saved_by_slicer)
    shutil.rmtree(folder / "post")
    report(folder, out, "--labels", "native")
    assert (list(out.rglob("*.nrrd")), corrected.read_bytes()) == ([corrected], as_saved_by_slicer)

    a_folder(folder, {"pre": 7}, ["GBMVolumetry"])
    assert main(["report", str(folder), "--out", str(out), "--labels", "native"]) == 1
    assert corrected.read_bytes() == as_saved_by_slicer


def test_a_product_of_diameters_that_we_write_can_be_read_again(tmp_path):
    write_csv(tmp_path / "in.csv", (*HEADER, "longest_mm", "perpendicular_mm"), [("P1", "pre", "A", 1, 2, 6.5, 4.25)])
    (patient,) = read_volume_table(report(tmp_path / "in.csv", tmp_path) / "volumes.csv").patients
    assert patient.visits[0].measurements["A"].spd_mm2 == pytest.approx(27.625, abs=0.01)


def test_lumiere_patient_002_has_the_same_numbers_from_its_labels_as_from_the_table(real_data, tmp_path):
    lumiere = real_data / "lumiere"
    from_labels = report(lumiere / "Patient-002", tmp_path / "labels", "--labels", "deepbratumia")
    from_table = report(lumiere / "volumes.csv", tmp_path / "table", "--patient", "Patient-002")
    measured, listed = (
        [[row[column] for column in HEADER] for row in read_csv(folder / "volumes.csv")]
        for folder in (from_labels, from_table)
    )
    assert (len(measured), measured) == (18, listed)
    assert read_csv(from_labels / "disagreement.csv") == read_csv(from_table / "disagreement.csv")


def test_the_lumiere_table_gives_a_page_of_all_its_patients(real_data, tmp_path):
    report(real_data / "lumiere" / "volumes.csv", tmp_path)
    assert {row["transitions"] for row in read_csv(tmp_path / "disagreement.csv")} == {str(513 - 83)}
    responses = read_csv(tmp_path / "response.csv")
    assert len(responses) == 3 * 513
    assert {row["status"] for row in responses if row["category"] == "CR"} == {"preliminary"}
    assert "83 patients" in Page(tmp_path).text


def test_a_visit_with_scans_gains_the_automatic_rater_whose_outline_can_be_put_back(real_data, tmp_path):
    case, visit = real_data / "cases" / "BraTS2021_00003", tmp_path / "P1" / "pre"
    visit.mkdir(parents=True)
    for name in ("t1c.nii.gz", "seg.nii.gz"):
        shutil.copyfile(case / name, visit / name)
    first = report(visit.parent, tmp_path / "first", "--labels", "brats2021")
    ours, expert = read_csv(first / "volumes.csv")
    assert (ours["rater"], ours["automatic"], expert["automatic"]) == ("GBMVolumetry", "yes", "no")
    alone = segment_visit({"t1c": read_scan(case / "t1c.nii.gz")})
    assert float(ours["cet_ml"]) == pytest.approx(alone.volumes_ml["enhancing"], abs=1e-3)

    shutil.copytree(first / "outlines", visit.parent, dirs_exist_ok=True)
    second = report(visit.parent, tmp_path / "second", "--labels", "brats2021", "--models", tmp_path / "none")
    assert read_csv(second / "volumes.csv") == [ours, expert]


def test_expert_labels_at_two_visits_after_treatment(full_data, tmp_path):
    report(full_data / "longitudinal" / "UCSF-ALPTDG-100001", tmp_path, "--labels", "brats2024")
    assert [row["cet_ml"] for row in read_csv(tmp_path / "volumes.csv")] == ["0.847", "0.302"]


def test_a_patient_is_followed_from_scans_alone(full_data, tmp_path):
    report(full_data / "longitudinal" / "BraTSReg_002", tmp_path)
    before, after = read_csv(tmp_path / "volumes.csv")
    assert [row["timepoint"] for row in (before, after)] == ["day-000", "day-262"]
    assert float(before["cet_ml"]) > 1
    assert after["new_lesions"].isdecimal(), "the visits were not aligned"
    assert len(list(tmp_path.glob("outlines/*/*.seg.nrrd"))) == 2


def test_a_japanese_patient_is_announced_on_a_western_console(tmp_path):
    write_csv(tmp_path / "表.csv", HEADER, [("患者", "pre", "山田", 1, 2)])
    command = [sys.executable, "-m", "GBMLongitudinalLib.cli", "report", "表.csv", "--out", "結果"]
    subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True
    )
    assert read_csv(tmp_path / "結果" / "volumes.csv")[0]["patient"] == "患者"
