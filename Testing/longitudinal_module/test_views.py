import numpy as np
import pytest
import slicer

from GBMCommonLib.scene.geometry import swap_ras_lps
from GBMCommonLib.scene.segments import read_segment, segment_ids
from GBMLongitudinalLib.module import layouts
from host import window
from host.pythonqt import QtWidgets, native
from longitudinal_module.clinician import RADII_MM, SHIFTS_MM, SITE, curves, node_census, shown_segmentations


def background(view):
    return view.logic.GetBackgroundLayer().GetVolumeNode()


def center_lps_mm(view):
    return swap_ras_lps(slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 3])


def shown_lines(view):
    nodes = slicer.util.getNodesByClass("vtkMRMLMarkupsLineNode")
    return [node for node in nodes if node.GetDisplayNode().GetVisibility(view.node.GetID())]


def map_volumes_ml(view):
    (node,) = shown_segmentations(view)
    masks = {node.GetSegmentation().GetSegment(each).GetName(): read_segment(node, each) for each in segment_ids(node)}
    return {name: mask.array.sum() * mask.grid.voxel_volume_mm3 / 1000 if mask else 0 for name, mask in masks.items()}


def test_choosing_a_cell_shows_that_scan_and_outline_on_the_slice_of_its_diameters(a_patient, clinician, desktop):
    view, before = desktop.views["Red"], node_census()
    clinician.pick("week-0", "Bob")

    assert background(view) is a_patient.scanNodes["week-0"]["t1c"]
    assert shown_segmentations(view) == [a_patient.segmentationNodes["week-0"]["Bob"]]
    lesion, (longest, across) = a_patient.patient.visits[0].measurements["Bob"].lesions[0], shown_lines(view)
    assert longest.GetLineLengthWorld() == pytest.approx(lesion.longest_mm, abs=0.06)
    assert across.GetLineLengthWorld() == pytest.approx(lesion.perpendicular_mm, abs=0.06)
    ends = np.vstack([slicer.util.arrayFromMarkupsControlPoints(line) for line in (longest, across)])
    assert [view.pixel_of(end)[2] for end in ends] == pytest.approx([0] * 4, abs=0.01)
    np.testing.assert_allclose(swap_ras_lps(ends).mean(axis=0)[:2], SITE[:2], atol=4)
    picture = view.picture().astype(int)
    assert ((picture[..., 0] > 200) & (picture[..., 1] > 180) & (picture[..., 2] < 80)).sum() > 50, "no yellow outline"
    assert node_census() == before

    clinician.click(clinician.panel.visit.diametersButton)
    assert shown_lines(view) == []


def test_the_keyboard_steps_through_the_visits_and_the_zoom_stays(a_patient, clinician, desktop):
    view = desktop.views["Red"]
    view.logic.FitFOVToBackground(60)
    zoom = view.node.GetFieldOfView()
    for label in ("week-10", "week-0", "week-0"):
        desktop.press("PgUp")
        assert background(view) is a_patient.scanNodes[label]["t1c"]
        assert view.node.GetFieldOfView() == pytest.approx(zoom)
        np.testing.assert_allclose(center_lps_mm(view), np.add(SITE, SHIFTS_MM[label]), atol=5)


def test_two_visits_side_by_side_show_the_same_anatomy_whichever_is_scrolled(a_patient, clinician, desktop):
    clinician.choose(clinician.panel.visit.compare, "week-10")
    main, other = desktop.views["Red"], desktop.views[layouts.COMPARE_VIEW]
    shift_mm = np.subtract(SHIFTS_MM["week-10"], SHIFTS_MM["week-100"])

    assert background(other) is a_patient.scanNodes["week-10"]["t1c"]
    assert shown_segmentations(other) == [a_patient.segmentationNodes["week-10"]["Ann"]]
    assert shown_segmentations(main) == [a_patient.segmentationNodes["week-100"]["Ann"]]
    for view, height_mm in ((main, 30), (other, -20)):
        view.scroll_to((0, 0, height_mm))
        view.logic.FitFOVToBackground(100 + height_mm)
        assert center_lps_mm(view)[2] == pytest.approx(height_mm, abs=0.5)
        np.testing.assert_allclose(center_lps_mm(other) - center_lps_mm(main), shift_mm, atol=1)
        assert other.node.GetFieldOfView()[:2] == pytest.approx(main.node.GetFieldOfView()[:2])

    clinician.pick("week-10", "Ann")
    assert background(other) is a_patient.scanNodes["week-100"]["t1c"]
    np.testing.assert_allclose(center_lps_mm(main) - center_lps_mm(other), shift_mm, atol=1)
    clinician.choose(clinician.panel.visit.compare, "With no other visit")
    assert slicer.app.layoutManager().layout == layouts.ONE_VISIT


def test_a_scan_that_is_loaded_under_the_outlines_is_pointed_out(a_patient, clinician, desktop, a_folder):
    desktop.load_volume(a_folder / "week-0/t1c.nii.gz")
    assert "not that of week-100" in clinician.status

    clinician.pick("week-100", "Ann")
    assert background(desktop.views["Red"]) is a_patient.scanNodes["week-100"]["t1c"]
    assert "not that of" not in clinician.status


def test_the_growth_map_allows_for_how_the_head_lay(a_patient, clinician, desktop):
    clinician.choose(clinician.panel.visit.overlay, "Growth and shrinkage")
    before_ml, now_ml = (a_patient.patient.visit(label).volume_ml("Ann", "cet") for label in ("week-10", "week-100"))

    volumes_ml = map_volumes_ml(desktop.views["Red"])
    assert volumes_ml["Shrinkage"] == 0
    assert volumes_ml["Growth"] == pytest.approx(now_ml - before_ml, rel=0.02)
    assert "Since week-10" in clinician.panel.visit.legend.text
    clinician.pick("week-0", "Ann")
    assert shown_segmentations(desktop.views["Red"]) == []
    assert "earlier one" in clinician.panel.visit.legend.text


def test_the_difference_map_shows_what_one_rater_left_out(a_patient, clinician, desktop):
    view, visit = desktop.views["Red"], a_patient.patient.visit("week-100")
    clinician.choose(clinician.panel.visit.overlay, "Where the raters differ")

    volumes_ml = map_volumes_ml(view)
    assert volumes_ml["All raters"] == pytest.approx(visit.volume_ml("Bob", "cet"))
    assert sum(volumes_ml.values()) == pytest.approx(visit.volume_ml("Ann", "cet"))
    clinician.choose(clinician.panel.visit.overlay, "All raters' outlines")
    assert shown_segmentations(view) == list(a_patient.segmentationNodes["week-100"].values())
    clinician.choose(clinician.panel.visit.overlay, "The scan alone")
    assert shown_segmentations(view) == []


def test_each_choice_of_plots_draws_its_numbers(a_patient, clinician):
    charts, patient, plots = a_patient.chartNodes, a_patient.patient, clinician.panel.course.plots
    volumes_ml = {visit.label: visit.volume_ml("Ann", "cet") for visit in patient.visits}
    assert curves(charts["trend"])["Ann"] == volumes_ml
    assert curves(charts["detail"])["Ann"]["week-10"] == pytest.approx(
        np.log10(volumes_ml["week-10"] / volumes_ml["week-0"])
    )
    assert (window.plot_picture(charts["trend"], 400, 300) == (0, 114, 178)).all(axis=2).sum() > 200, "no blue curve"

    clinician.choose(plots, "Relative volume and disagreement")
    assert curves(charts["trend"])["Ann"]["week-0"] == 1
    clinician.choose(plots, "Volume and product of diameters")
    assert curves(charts["detail"])["Ann"]["week-0"] == patient.visits[0].measurements["Ann"].spd_mm2
    clinician.choose(plots, "Each lesion's volume and diameters")
    assert curves(charts["trend"])["Lesion 1"] == volumes_ml
    assert curves(charts["detail"])["Lesion 1"] == pytest.approx(
        {key: 2 * mm for key, mm in RADII_MM.items()}, rel=0.25
    )


def test_every_control_has_a_tooltip(a_patient, clinician):
    kinds = (QtWidgets.QPushButton, QtWidgets.QComboBox, QtWidgets.QLineEdit, QtWidgets.QTableWidget)
    controls = [control for kind in kinds for control in native(clinician.panel.parent).findChildren(kind)]

    assert len(controls) > 30
    assert all(control.toolTip() or control.parent().toolTip() for control in controls)
