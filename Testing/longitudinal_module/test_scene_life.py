import gc
import weakref
from itertools import islice

import pytest
import slicer

from ensemble_module.reader import add_transform
from GBMCommonLib.errors import InputError
from GBMCommonLib.scene import tasks
from GBMCommonLib.scene.volumes import add_volume_node
from GBMLongitudinalLib.module import layouts
from GBMLongitudinalLib.module.case import Case
from GBMLongitudinalLib.module.holdings import hierarchy
from longitudinal_module.clinician import (
    FAR_BLOCK,
    FAR_BLOCK_ML,
    cube_node,
    curves,
    head_at,
    node_census,
    paint,
    shown_segmentations,
)


def edit(result, label="week-0"):
    paint(result.segmentationNodes[label]["Ann"], result.scanNodes[label]["t1c"], FAR_BLOCK)


def test_a_reopened_scene_is_as_it_was_left_and_still_follows_edits(logic, a_patient, clinician, desktop, tmp_path):
    panel = clinician.panel
    logic.addRater("week-10", "Zoë: 2; b", cube_node())
    logic.addEvent("week-0", "steroids", "4")
    clinician.wait()
    clinician.pick("week-100", "Bob")
    clinician.choose(panel.visit.compare, "week-0")
    clinician.choose(panel.course.basis, "RANO by diameters")
    cells, details, before = clinician.cells, panel.visit.details.text, clinician.result
    plotted = curves(before.chartNodes["trend"])

    desktop.save_and_reopen(tmp_path / "scene.mrb")
    assert not panel.tasks.busy, "nothing was edited, so nothing is to be measured"
    after = clinician.result
    assert (clinician.cells, panel.visit.details.text, after.patient) == (cells, details, before.patient)
    assert curves(after.chartNodes["trend"])["Ann"] == pytest.approx(plotted["Ann"], rel=1e-5)
    assert slicer.app.layoutManager().layout == layouts.TWO_VISITS
    assert shown_segmentations(desktop.views[layouts.COMPARE_VIEW]) == [after.segmentationNodes["week-0"]["Bob"]]

    clinician.choose(panel.visit.compare, "week-10")
    compared = desktop.views[layouts.COMPARE_VIEW].logic.GetBackgroundLayer().GetVolumeNode()
    assert compared is after.scanNodes["week-10"]["t1c"]
    edit(after)
    clinician.wait()
    assert clinician.volume_ml("week-0", "Ann") == pytest.approx(plotted["Ann"]["week-0"] + FAR_BLOCK_ML, abs=0.06)
    clinician.click(panel.patient.closeButton, True)
    assert [node.GetName() for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")] == ["mine"]
    assert not hierarchy().GetItemByName("Pätient 1")


def test_an_edit_that_was_saved_unmeasured_is_measured_on_reopening(logic, a_patient, desktop, tmp_path):
    edit(a_patient)
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    desktop.close_scene()
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)

    before_ml, after_ml = (each.patient.visits[0].volume_ml("Ann", "cet") for each in (a_patient, logic.update()))
    assert after_ml == pytest.approx(before_ml + FAR_BLOCK_ML)


def test_a_scene_from_a_later_release_is_refused_by_name(logic, a_patient, clinician):
    node = logic.case().node
    assert node.GetParameter("FormatVersion") == "1"
    node.SetParameter("FormatVersion", "2")
    clinician.panel.session.forget()
    clinician.wait()

    assert "newer GBMVolumetry" in clinician.status
    with pytest.raises(InputError, match="newer GBMVolumetry"):
        type(logic)().update()


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_canceling_or_closing_the_scene_during_a_run_leaves_nothing(clinician, desktop, stop):
    panel = clinician.panel
    desktop.click(panel.patient.demoButton)
    desktop.wait_until(lambda: panel.tasks.step.startswith("Generating"))
    assert not panel.patient.folderButton.enabled
    desktop.click(panel.status.cancelButton) if stop == "cancel" else desktop.close_scene()
    clinician.wait()

    assert Case.all() == []
    assert clinician.status.startswith("Open a patient's folder")
    assert panel.patient.folderButton.enabled


def test_an_opening_that_stops_at_any_stage_leaves_one_whole_patient(logic, a_patient, its_contents):
    logic.openContents(its_contents)
    census, count = node_census(), sum(1 for _step in logic.openingSteps(its_contents))
    replaced = set()
    for taken in range(1, count, count // 8):
        before, steps = logic.case(), logic.openingSteps(its_contents)
        assert len(list(islice(steps, taken))) == taken
        assert len(Case.all()) == 1
        steps.close()
        assert node_census() == census
        assert logic.update().patient == a_patient.patient
        replaced.add(logic.case() is not before)
    assert replaced == {False, True}


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_canceling_or_closing_while_the_nodes_are_being_made_leaves_nothing(
    clinician, desktop, a_folder_of_labels, monkeypatch, stop
):
    panel = clinician.panel
    monkeypatch.setattr(tasks, "_TURN_S", -1)
    clinician.choose(panel.patient.labels, "native")
    desktop.answers.append(a_folder_of_labels)
    desktop.click(panel.patient.folderButton)
    desktop.wait_until(lambda: slicer.util.getNodesByClass("vtkMRMLSegmentationNode"))
    desktop.click(panel.status.cancelButton) if stop == "cancel" else desktop.close_scene()
    clinician.wait()

    assert "vtkMRMLSegmentationNode" not in node_census()
    assert not hierarchy().GetItemByName("P2")
    assert clinician.status.startswith("Open a patient's folder")


def test_hardening_a_mirrored_scan_and_reopening_it_does_not_count_as_moving_it(logic, desktop, tmp_path):
    scan = add_volume_node(head_at("week-0")[0]["t1c"], "mine")
    scan.SetAndObserveTransformNodeID(add_transform(degrees=20, scale=-1).GetID())
    logic.loadVolumes({"pre": {"t1c": scan}}, method=None)
    logic.addRater("pre", "Cy", cube_node("cube"))
    scan.HardenTransform()
    assert logic.update().patient.visit("pre").volume_ml("Cy", "cet") == 1

    desktop.save_and_reopen(tmp_path / "scene.mrb")
    assert logic.update().patient.visit("pre").volume_ml("Cy", "cet") == 1


def test_a_scene_that_does_not_say_where_its_scans_lay_is_measured_as_before(logic, a_patient):
    for visit in logic.case().visits.values():
        visit.node.UnsetParameter("ScanCorners")
    assert logic.update().patient == a_patient.patient


@pytest.mark.parametrize("where", ["outline", "brain mask"])
def test_a_segment_that_is_not_measured_also_keeps_its_patient(logic, a_patient, its_contents, where):
    node = a_patient.segmentationNodes["week-0"]["Ann"]
    node = node if where == "outline" else logic.case().visits["week-0"].brainNode()
    node.GetSegmentation().AddEmptySegment("", "Ventricles")
    paint(node, a_patient.scanNodes["week-0"]["t1c"], FAR_BLOCK, name="Ventricles")

    logic.openContents(its_contents)
    assert node.GetScene()


@pytest.mark.parametrize("what", ["scene", "patient"])
def test_closing_while_an_edit_is_being_measured_is_safe(logic, a_patient, clinician, desktop, what):
    clinician.choose(clinician.panel.visit.compare, "week-0")
    edit(a_patient)
    desktop.settle()
    assert clinician.panel.tasks.busy
    desktop.close_scene() if what == "scene" else logic.closePatient()
    clinician.wait()

    assert clinician.status.startswith("Open a patient's folder")
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == []


def test_thirty_patients_in_a_row_leave_no_stray_nodes_and_free_their_images(logic, its_contents, clinician):
    def visit_one():
        result = logic.openContents(its_contents)
        logic.showVisit("week-10", compareWith="week-0")
        clinician.desktop.settle()
        return weakref.ref(clinician.panel.logic.case()), result.scanNodes["week-0"]["t1c"].GetImageData()

    first_case, first_image = visit_one()
    nodes, items = node_census(), hierarchy().GetNumberOfItems()
    for _patient in range(29):
        visit_one()
    gc.collect()

    assert node_census() == nodes
    assert hierarchy().GetNumberOfItems() == items
    assert first_case() is None
    assert first_image.GetReferenceCount() == 1


def test_closing_a_patient_removes_all_that_it_added(logic, its_contents, clinician):
    logic.openContents(its_contents)
    logic.showVisit("week-10", compareWith="week-0")
    logic.closePatient()
    nodes, items = node_census(), hierarchy().GetNumberOfItems()
    logic.openContents(its_contents)
    for overlay in ("Where the raters differ", "Alignment"):
        clinician.choose(clinician.panel.visit.overlay, overlay)
    clinician.click(clinician.panel.visit.editButton)
    clinician.click(clinician.panel.patient.closeButton)

    assert (node_census(), hierarchy().GetNumberOfItems()) == (nodes, items)
    assert not {"vtkMRMLTableNode", "vtkMRMLScalarVolumeNode", "vtkMRMLMarkupsLineNode"} & set(nodes)
    assert slicer.app.layoutManager().layout == slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView


def test_a_patient_with_edits_is_kept_when_the_next_is_opened(logic, a_patient, a_folder_of_labels, clinician, desktop):
    edit(a_patient)
    following = logic.loadPatient(a_folder_of_labels, "native")
    clinician.wait()
    assert shown_segmentations(desktop.views["Red"]) == [following.segmentationNodes["week-100"]["Ann"]]

    clinician.choose(clinician.panel.patient.patients, "Pätient 1 (kept)")
    before_ml = a_patient.patient.visits[0].volume_ml("Ann", "cet")
    assert clinician.volume_ml("week-0", "Ann") == pytest.approx(before_ml + FAR_BLOCK_ML, abs=0.06)
    assert shown_segmentations(desktop.views["Red"]) == [a_patient.segmentationNodes["week-100"]["Ann"]]
    clinician.click(clinician.panel.patient.closeButton, False)
    assert len(Case.all()) == 2
