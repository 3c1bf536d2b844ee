import shutil

import numpy as np
import pytest

from compartments.changes import SAME_HEAD, moved, reordered
from GBMCommonLib.errors import Cancelled, InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.measures import dice, volume_ml
from GBMCommonLib.imaging.resampling import resample, rescale
from GBMCommonLib.imaging.sequences import SEQUENCES
from GBMCommonLib.imaging.volume import Volume
from GBMCommonLib.training.cases import Case
from GBMCommonLib.training.lesions import halo
from GBMCommonLib.training.restorer import Restorer
from GBMLongitudinalLib.compartments.chances import region_of
from GBMLongitudinalLib.compartments.methods import model_file
from GBMLongitudinalLib.compartments.pipeline import segment_visit


def overlaps(result, labels):
    regions = ("enhancing", "core", "whole_tumor")
    return np.array([dice(region_of(result.labels.array, name), region_of(labels.array, name)) for name in regions])


def between(scan, first, last):
    return scan.cropped((slice(first, last), *(slice(0, size) for size in scan.grid.shape[1:])))


def test_the_network_agrees_with_the_experts(its_result, its_labels):
    assert (overlaps(its_result, its_labels) > (0.78, 0.82, 0.88)).all()
    assert its_result.volumes_ml["cavity"] < 0.1
    assert its_result.notes == its_result.less_certain == ()


def test_the_forest_agrees_with_the_experts(its_scans, its_labels):
    assert (overlaps(segment_visit(its_scans, "forest"), its_labels) > (0.74, 0.78, 0.87)).all()


def test_volumes_are_those_of_the_labels_and_lie_in_their_ranges(its_result):
    labels = its_result.labels
    assert its_result.volumes_ml["enhancing"] == volume_ml(labels.with_array(labels.array == Compartment.ENHANCING))
    assert set(its_result.ranges_ml) == set(its_result.volumes_ml) - {"cavity"}
    for name, (low, high) in its_result.ranges_ml.items():
        assert 0 <= low <= its_result.volumes_ml[name] < high


def test_confidence_is_lower_where_the_labels_are_wrong(its_result, its_labels):
    found, true = (labels.array != 0 for labels in (its_result.labels, its_labels))
    confidence = its_result.confidence.array
    assert confidence[found != true].mean() < confidence[found & true].mean() - 0.05


def test_the_t1c_alone_is_enough_and_the_result_says_what_is_less_certain(its_scans, its_labels):
    result = segment_visit({"t1c": its_scans["t1c"]})
    assert (overlaps(result, its_labels)[:2] > (0.70, 0.72)).all()
    assert result.sequences == ("t1c",)
    assert "edema" in result.less_certain
    assert any("FLAIR" in note for note in result.notes)


@pytest.mark.parametrize("change", SAME_HEAD)
def test_the_same_head_gives_the_same_volumes(its_scans, its_result, change):
    tolerance, changed = SAME_HEAD[change]
    scans = {key: changed(scan) for key, scan in its_scans.items()}
    result = segment_visit(scans)
    assert result.labels.grid.matches(scans["t1c"].grid)
    for name in ("enhancing", "nce_t2", "whole_tumor"):
        assert result.volumes_ml[name] == pytest.approx(its_result.volumes_ml[name], rel=tolerance)


def test_only_thick_slices_need_the_network_that_restores_them(its_scans, its_result, tmp_path):
    shutil.copy(model_file("network"), tmp_path)
    assert "thick-network.onnx" in its_result.models
    assert segment_visit(its_scans, models=tmp_path).volumes_ml == its_result.volumes_ml
    thick = {"t1c": SAME_HEAD["5 mm slices"][1](its_scans["t1c"])}
    with pytest.raises(InputError, match="--only thick-network"):
        segment_visit(thick, models=tmp_path)
    Restorer().export_for(tmp_path / "network.onnx")
    assert segment_visit(thick, models=tmp_path).volumes_ml["enhancing"] != segment_visit(thick).volumes_ml["enhancing"]


def test_very_thick_slices_are_noted_and_read_alike_in_any_axis_order(its_scans):
    t1c = rescale(its_scans["t1c"], its_scans["t1c"].grid.with_spacing((8, 1, 1)))
    first, second = (segment_visit({"t1c": scan}) for scan in (t1c, reordered(t1c)))
    assert second.volumes_ml == pytest.approx(first.volumes_ml, rel=0.002)
    assert any("8 mm apart" in note for note in first.notes)


def test_a_faint_tumor_keeps_its_volume_however_the_head_is_tilted(another_case):
    scans = {key: another_case.scan(key) for key in SEQUENCES}
    t1c, near = scans["t1c"].array, halo(region_of(another_case.labels(scans["t1c"]).array, "core").astype(np.float32))
    scans["t1c"] = scans["t1c"].with_array(t1c - 0.75 * near * np.maximum(t1c - np.median(t1c[t1c > 0]), 0))
    stored = segment_visit(scans).volumes_ml
    for degrees in ((-14, 9, 6), (5, 16, -20)):
        tilted = segment_visit({key: resample(scan, moved(scan, degrees).grid) for key, scan in scans.items()})
        for name in ("enhancing", "nce_t2", "whole_tumor"):
            assert tilted.volumes_ml[name] == pytest.approx(stored[name], rel=SAME_HEAD["oblique"][0])


def test_sequences_on_four_grids_give_nearly_the_same_labels(its_scans, its_result):
    scans = dict(its_scans)
    for key, degrees, spacing_mm in (("t1", 4, (1.2, 1, 1)), ("t2", -7, (4, 0.9, 0.9)), ("flair", 9, (1, 3, 1))):
        scans[key] = moved(rescale(scans[key], scans[key].grid.with_spacing(spacing_mm)), (degrees, 2, 0), (3, -6, 8))
    result = segment_visit(scans)
    assert (overlaps(result, its_result.labels) > 0.92).all()
    assert np.corrcoef(result.scans["flair"].array.ravel(), its_scans["flair"].array.ravel())[0, 1] > 0.98


def test_a_brain_without_tumor_has_nothing_measurable(another_case):
    scans = {key: another_case.scan(key) for key in SEQUENCES}
    healthy_half_mirrored = 120 + np.abs(np.arange(240) - 120).clip(max=119)
    result = segment_visit(
        {key: scan.with_array(scan.array[..., healthy_half_mirrored]) for key, scan in scans.items()}
    )
    assert result.volumes_ml["enhancing"] < 0.1


def test_blood_that_is_bright_before_contrast_is_not_counted_as_enhancement(its_scans, its_labels, its_result):
    t1c, t1 = its_scans["t1c"].array, its_scans["t1"].array
    gain = np.median(t1[t1 > 0]) / np.median(t1c[t1c > 0])
    bloody = its_scans["t1"].with_array(np.where(region_of(its_labels.array, "core"), t1c * gain, t1))
    result = segment_visit({**its_scans, "t1": bloody})
    assert result.volumes_ml["enhancing"] < 0.3 * its_result.volumes_ml["enhancing"]


def test_a_supplied_mask_on_another_grid_replaces_extraction(its_scans, its_result):
    t1c = its_scans["t1c"]
    coarse = rescale(its_result.brain_mask, t1c.grid.with_spacing(2.0))
    mask = Volume((coarse.array > 0.5) * np.uint8(255), coarse.grid)
    result = segment_visit({"t1c": t1c}, brain_mask=mask)
    assert result.brain_mask.grid.matches(t1c.grid)
    assert volume_ml(result.brain_mask) == pytest.approx(volume_ml(mask), rel=0.002)
    assert not result.labels.array[~result.brain_mask.array].any()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda scans: {"t2": scans["t2"]}, "The T1c is missing"),
        (lambda scans: {**scans, "dwi": scans["t2"]}, "'dwi' is not a known sequence"),
        (lambda scans: {**scans, "t1": scans["t1c"]}, r"The T1 \(t1.nii\) is the same scan as the T1c"),
        (lambda scans: {**scans, "flair": between(scans["flair"], 60, 100)}, r"FLAIR \(flair.nii\) covers only part"),
        (lambda scans: {**scans, "t2": between(scans["t2"], 0, 100)}, r"T2 \(t2.nii\) covers only part"),
        (lambda scans: {**scans, "t1c": between(scans["t1c"], 0, 100)}, r"T1c \(t1c.nii\) covers only part"),
    ],
)
def test_unusable_scans_are_named_before_the_long_work(its_scans, spoil, message):
    steps, sources = [], {key: f"{key}.nii" for key in SEQUENCES}
    with pytest.raises(InputError, match=message):
        segment_visit(spoil(its_scans), progress=lambda _, step: steps.append(step), sources=sources)
    assert "Bias correction" not in steps


def test_a_t1c_alone_that_lacks_the_top_of_the_brain_is_refused(its_scans):
    with pytest.raises(InputError, match="T1c covers only part of the brain"):
        segment_visit({"t1c": between(its_scans["t1c"], 0, 105)})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"t1c": "t1", "t1": "t1c", "t2": "t2", "flair": "flair"}, "The T1 shows enhancement that the T1c lacks"),
        ({"t1c": "t1", "t1": "t1c"}, "The T1 shows enhancement that the T1c lacks"),
        ({"t1c": "flair", "flair": "t1c"}, "The T1c does not look T1-weighted"),
        ({"t1c": "t2"}, "The T1c does not look T1-weighted"),
        ({"t1c": "flair"}, "The T1c does not look T1-weighted"),
    ],
)
def test_sequences_in_the_wrong_places_are_refused(its_scans, given, message):
    with pytest.raises(InputError, match=message):
        segment_visit({place: its_scans[key] for place, key in given.items()})


def test_a_t1c_with_vast_ventricles_is_not_taken_for_a_t2(full_data):
    case = Case(full_data / "cases" / "BraTS-SSA-00096-000", None)
    assert segment_visit({key: case.scan(key) for key in SEQUENCES}).volumes_ml["enhancing"] > 5


def test_a_t1_without_contrast_in_place_of_the_t1c_is_pointed_out(real_data):
    case = Case(real_data / "cases" / "BraTS2021_00014", "brats2021")
    result = segment_visit({"t1c": case.scan("t1"), "flair": case.scan("flair")})
    assert result.volumes_ml["enhancing"] < 0.5
    assert any("hardly enhances" in note for note in result.notes)


def test_the_forest_names_the_sequences_that_it_lacks(its_scans):
    with pytest.raises(InputError, match="has no T1 or T2"):
        segment_visit({key: its_scans[key] for key in ("t1c", "flair")}, "forest")


def test_a_tumor_outline_given_as_the_brain_mask_is_refused(its_scans, its_labels):
    with pytest.raises(InputError, match="not the size of a brain"):
        segment_visit(its_scans, brain_mask=its_labels)


def test_the_mask_of_a_head_that_lay_elsewhere_is_refused(its_scans, its_result):
    with pytest.raises(InputError, match="does not lie on the T1c's brain"):
        segment_visit(its_scans, brain_mask=moved(its_result.brain_mask, shift_mm=(20, 10, 0)))


def test_the_work_can_be_cancelled(a_head_with_skull):
    def cancel(fraction, step):
        if step == "Registration":
            raise Cancelled

    with pytest.raises(Cancelled):
        segment_visit(a_head_with_skull[0], progress=cancel)


def test_a_healthy_head_from_dicom_has_no_measurable_tumor(full_data):
    result = segment_visit({"t1c": read_scan(full_data / "dicom" / "studyforrest-T1w")})
    assert result.volumes_ml["enhancing"] < 0.1
    assert result.volumes_ml["whole_tumor"] < 0.52
