import shutil

import pytest
import slicer

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib import cli
from GBMLongitudinalLib.module import layouts
from GBMLongitudinalLib.module.outline_nodes import readOutline
from longitudinal_module.clinician import curves, node_census, rows_of, shown_segmentations

TABLE = """patient,timepoint,rater,cet_ml,nce_t2_ml
A,week-2,<b>R1</b>,10,
A,week-10,<b>R1</b>,2,5
A,week-2,R2,10,7
A,week-10,R2,15,8
A,week-30,R2,0.001,8
B,2024-01-05,R2,1,1
"""
TABLES = ("volumes.csv", "disagreement.csv", "response.csv", "lesions.csv")


@pytest.fixture
def a_table(tmp_path):
    (tmp_path / "study.csv").write_text(TABLE)
    return tmp_path / "study.csv"


def test_patient_002_has_the_same_numbers_from_command_line_console_and_panel(logic, clinician, real_data, tmp_path):
    folder, outs = real_data / "lumiere/Patient-002", [tmp_path / name for name in ("command", "console", "panel")]
    assert cli.main(["report", str(folder), "--labels", "deepbratumia", "--out", str(outs[0])]) == 0
    result = logic.loadPatient(str(folder), labels="deepbratumia")
    logic.writeReport(outs[1])
    clinician.wait()
    clinician.choose(clinician.panel.patient.labels, "deepbratumia")
    clinician.click(clinician.panel.patient.folderButton, folder)
    clinician.click(clinician.panel.course.reportButton, outs[2])

    assert "report.html" in clinician.status
    for name in TABLES:
        assert rows_of(outs[0] / name) == rows_of(outs[1] / name) == rows_of(outs[2] / name)
    rows, cells, nodes = rows_of(outs[0] / "volumes.csv"), clinician.cells, clinician.result.segmentationNodes
    plotted = curves(clinician.result.chartNodes["trend"])
    assert len(rows) == len(cells) == 18
    for row in rows:
        label, rater, volume_ml = row["timepoint"], row["rater"], float(row["cet_ml"])
        assert result.patient.visit(label).volume_ml(rater, "cet") == plotted[rater][label] == volume_ml
        assert clinician.volume_ml(label, rater) == pytest.approx(volume_ml, abs=0.051)
        block = readOutline(nodes[label][rater], automatic=False).block
        assert (block.array == 4).sum() * block.grid.voxel_volume_mm3 / 1000 == pytest.approx(volume_ml, abs=1e-6)
    for row in rows_of(outs[0] / "response.csv"):
        assert row["category"][:4] in cells[row["timepoint"], row["rater"]]


@pytest.mark.parametrize(("name", "labels"), [("UCSF-ALPTDG-100001", "brats2024"), ("BraTSReg_002", None)])
def test_expert_labels_and_scans_alone_give_the_command_lines_numbers(
    logic, clinician, full_data, tmp_path, name, labels
):
    folder, outs = full_data / "longitudinal" / name, [tmp_path / name for name in ("command", "console", "panel")]
    assert cli.main(["report", str(folder), "--out", str(outs[0]), *(["--labels", labels] if labels else [])]) == 0
    logic.loadPatient(folder, labels)
    logic.writeReport(outs[1])
    clinician.choose(clinician.panel.patient.labels, labels or "native")
    clinician.click(clinician.panel.patient.folderButton, folder)
    clinician.click(clinician.panel.course.reportButton, outs[2])

    assert len(rows_of(outs[0] / "volumes.csv")) == 2
    for table in TABLES:
        assert rows_of(outs[0] / table) == rows_of(outs[1] / table) == rows_of(outs[2] / table)


def test_the_console_returns_the_nodes_that_it_makes(logic, desktop, a_folder):
    result = logic.loadPatient(a_folder, labels="native", method=None)

    assert list(result.scanNodes) == ["week-0", "week-10", "week-100"]
    assert [list(raters) for raters in result.segmentationNodes.values()] == [["Ann", "Bob"], ["Ann"], ["Ann", "Bob"]]
    assert list(result.alignmentNodes) == ["week-10", "week-100"]
    assert [each.category for each in result.responses if each.rater == "Ann"] == ["baseline", "PR", "PD"]
    assert result.tableNode.GetNumberOfRows() == 5
    assert float(result.tableNode.GetCellText(0, 2)) == result.patient.visits[0].volume_ml("Ann", "cet")
    assert shown_segmentations(desktop.views["Red"]) == [result.segmentationNodes["week-100"]["Ann"]]
    plot_view = slicer.mrmlScene.GetSingletonNode(layouts.PLOT_VIEWS[0], "vtkMRMLPlotViewNode")
    assert plot_view.GetPlotChartNode() is result.chartNodes["trend"]


def test_a_missing_visit_has_no_point_and_no_number(a_patient, clinician):
    assert list(curves(a_patient.chartNodes["trend"])["Bob"]) == ["week-0", "week-100"]
    assert clinician.cells["week-10", "Bob"] == "–"
    clinician.pick("week-10", "Bob")
    assert "Bob has no measurement at week-10" in clinician.panel.visit.details.text
    assert shown_segmentations(clinician.desktop.views["Red"]) == []
    assert not clinician.panel.visit.editButton.enabled


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda logic, folder: logic.loadPatient(folder, method=None), "label convention"),
        (lambda logic, folder: logic.loadPatient(folder / "nowhere"), "not a folder"),
        (lambda logic, folder: logic.loadPatient(folder, "brats2023", method=None), "holds the value 4"),
        (lambda logic, folder: logic.loadPatient(folder, "native", method="magic"), "not a segmentation method"),
        (lambda logic, folder: logic.showVisit("week-3"), "no visit 'week-3'"),
        (lambda logic, folder: logic.showVisit("week-0", "Cy"), "no rater 'Cy'"),
        (lambda logic, folder: logic.addRater("week-0", "Cy", None), "No outline was given"),
        (lambda logic, folder: logic.addEvent("2024-01-01", "surgery"), "cannot be put in order"),
        (lambda logic, folder: logic.segmentVisit(None), "T1c is missing"),
        (lambda logic, folder: logic.loadVolumes(), "no scans of its own"),
    ],
)
def test_bad_input_is_named_and_leaves_the_open_patient_as_it_was(logic, a_patient, a_folder, call, message):
    before = node_census()
    with pytest.raises(InputError, match=message):
        call(logic, a_folder)
    assert node_census() == before
    assert logic.update().patient == a_patient.patient


def test_choosing_the_missing_convention_opens_the_folder(clinician, a_folder_of_labels):
    clinician.click(clinician.panel.patient.folderButton, a_folder_of_labels)
    assert "name its label convention" in clinician.status

    clinician.choose(clinician.panel.patient.labels, "native")
    assert clinician.panel.course.headline.text.startswith("Progressive disease at week-100")
    # Without a volume under them, outlines can be neither scrolled through nor edited.
    assert "no scan" in clinician.desktop.views["Red"].logic.GetBackgroundLayer().GetVolumeNode().GetName()

    clinician.choose(clinician.panel.patient.labels, "brats2024")
    assert "come from labels read as native" in clinician.status


def test_a_table_shows_each_of_its_patients_and_names_stay_text(clinician, a_table, tmp_path):
    panel = clinician.panel
    clinician.click(panel.patient.tableButton, a_table)
    clinician.pick("week-10", "<b>R1</b>")

    assert clinician.cells["week-30", "R2"].startswith("<0.01 mL")
    assert "&lt;b&gt;R1" in panel.visit.details.text
    assert "80" in panel.visit.details.text
    assert panel.raters.agreement.item(0, 0).text() == "1 of 1"
    assert list(curves(clinician.result.chartNodes["detail"])["Opposite trends"]) == ["week-10"]
    assert slicer.app.layoutManager().layout == layouts.PLOTS_ONLY
    clinician.choose(panel.course.compartment, "NCE-T2")
    assert clinician.cells["week-2", "<b>R1</b>"].startswith("–")
    for plots in ("Each lesion's volume and diameters", "Volume and product of diameters"):
        clinician.choose(panel.course.plots, plots)

    clinician.choose(panel.patient.patients, "B")
    assert list(clinician.cells) == [("2024-01-05", "R2")]
    clinician.click(panel.course.reportButton, tmp_path / "out")
    assert len(rows_of(tmp_path / "out/volumes.csv")) == 6


def test_a_report_replaces_neither_its_input_nor_unasked_an_earlier_report(logic, clinician, a_table, tmp_path):
    source = shutil.copy(a_table, tmp_path / "volumes.csv")
    logic.loadTable(source)
    clinician.wait()

    clinician.click(clinician.panel.course.reportButton, tmp_path, False)
    assert not (tmp_path / "report.html").exists()
    clinician.click(clinician.panel.course.reportButton, tmp_path, True)
    assert "volumes.csv" in clinician.status
    assert source.read_text() == TABLE


def test_events_from_a_file_reach_every_patient_of_a_table(logic, clinician, a_table, tmp_path):
    (tmp_path / "events.csv").write_text("patient,timepoint,event,value\nB,2024-01-04,surgery,\nA,week-9,steroids,4\n")
    logic.loadTable(a_table)
    clinician.wait()
    clinician.click(clinician.unfold(clinician.panel.events).fileButton, tmp_path / "events.csv")

    assert clinician.panel.events.list.item(0).text().endswith("4 mg a day")
    assert [event.kind for event in logic.selectPatient("B").patient.events] == ["surgery"]


def test_reload_and_test_passes(desktop):
    slicer.selfTests["GBMLongitudinal"]()
    assert slicer.util.getModuleWidget("GBMLongitudinal").course.table.rowCount == 6
