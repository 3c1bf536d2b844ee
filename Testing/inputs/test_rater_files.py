import numpy as np
import pytest
import SimpleITK as sitk

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.itk import to_itk
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.resampling import resample
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.imaging.segments import compartment_of
from GBMCommonLib.imaging.volume import Volume
from inputs.builders import assert_same, blocks, oblique_grid, save_nifti

NECROSIS, EDEMA, NON_ENHANCING, ENHANCING, CAVITY = Compartment
LABELS = blocks()
ARRAY = LABELS.array


def save_segments(path, layers, segments, grid=LABELS.grid):
    """Segments are dictionaries of header fields."""
    images = [to_itk(Volume(layer.astype(np.uint8), grid)) for layer in layers]
    image = sitk.Compose(images) if len(images) > 1 else images[0]
    for number, fields in enumerate(segments):
        for key, value in fields.items():
            image.SetMetaData(f"Segment{number}_{key}", str(value))
    sitk.WriteImage(image, path, useCompression=True)
    return path


def save_masks(folder, **masks):
    segments = [{"Name": name, "Layer": layer, "LabelValue": 1} for layer, name in enumerate(masks)]
    return save_segments(folder / "labels-a.seg.nrrd", masks.values(), segments)


def test_a_plain_file_is_read_by_its_convention_and_refused_without_one(tmp_path):
    path = save_nifti(tmp_path / "a.nii.gz", LABELS.with_array(np.array([0, 2, 3, 0, 1], np.int16)[ARRAY]))
    rater = read_rater_file(path, "deepbratumia")
    assert_same(rater.labels, LABELS)
    assert rater.compartments == {NECROSIS, EDEMA, ENHANCING}
    with pytest.raises(InputError, match=r"a\.nii\.gz.*convention"):
        read_rater_file(path)
    with pytest.raises(InputError, match="value 3"):
        read_rater_file(path, "brats2021")


def test_whole_valued_floats_are_labels_and_fractions_are_not(tmp_path):
    nearly_whole = np.where(ARRAY, ARRAY * 0.99998, np.nan)
    assert_same(
        read_rater_file(save_nifti(tmp_path / "a.nii", LABELS.with_array(nearly_whole)), "native").labels, LABELS
    )
    with pytest.raises(InputError, match="fractions"):
        read_rater_file(save_nifti(tmp_path / "a.nii", LABELS.with_array(ARRAY * 0.6)), "native")


@pytest.mark.parametrize("tilt", [0, 0.3])
def test_our_own_segmentation_reads_back_whatever_convention_is_named(tmp_path, tilt):
    labels = blocks(oblique_grid(tilt=tilt))
    write_segmentation(labels, tmp_path / "a.seg.nrrd")
    rater = read_rater_file(tmp_path / "a.seg.nrrd", "hd-glio")
    assert_same(rater.labels, labels)
    assert rater.compartments == set(Compartment)


def test_label_values_with_gaps_in_shared_layers_are_read_by_segment(tmp_path):
    layers = [np.select([ARRAY == 4, ARRAY == 1], [200, 60]), (ARRAY > 0) * 200]
    segments = [
        {"Name": "Oedema", "Layer": 1, "LabelValue": 200},
        {"Name": "ET", "Layer": 0, "LabelValue": 200},
        {"Name": "壊死", "Layer": 0, "LabelValue": 60, "Tags": f"Status:done|TerminologyEntry:{NECROSIS.terminology}|"},
    ]
    assert_same(read_rater_file(save_segments(tmp_path / "a.seg.nrrd", layers, segments)).labels, LABELS)


def test_files_from_before_shared_layers_have_a_layer_for_each_segment(tmp_path):
    segments = [{"Name": name} for name in ("edema", "enhancing", "necrosis")]
    path = save_segments(tmp_path / "a.seg.nrrd", [ARRAY == 2, ARRAY == 4, ARRAY == 1], segments)
    assert_same(read_rater_file(path).labels, LABELS)


def test_an_outline_drawn_inside_another_is_cut_out_of_it(tmp_path):
    core = np.isin(ARRAY, (1, 4))
    for masks in ({"necrosis": ARRAY == 1, "enhancing": core}, {"enhancing": ARRAY == 4, "necrosis": core}):
        assert_same(read_rater_file(save_masks(tmp_path, **masks, edema=ARRAY > 0)).labels, LABELS)


def test_enhancement_and_necrosis_that_cross_are_refused(tmp_path):
    with pytest.raises(InputError, match="also marked as necrosis"):
        read_rater_file(save_masks(tmp_path, enhancing=ARRAY == 4, necrosis=np.roll(ARRAY == 4, 3, axis=2)))


def test_a_compartment_that_was_not_outlined_is_missing_and_an_empty_one_is_zero(tmp_path):
    rater = read_rater_file(save_masks(tmp_path, enhancing=ARRAY == 9, brain=ARRAY >= 0, Segment_3=ARRAY == 9))
    assert rater.compartments == {ENHANCING}
    assert not rater.labels.array.any()


@pytest.mark.parametrize("name", ["Segment_4", "Tumor", "brain tumor", "whole tumor", "tumor core", "hemorrhage"])
def test_an_unrecognized_segment_is_named_and_never_guessed(tmp_path, name):
    with pytest.raises(InputError, match=f"labels-a.*'{name}'.*rename"):
        read_rater_file(save_masks(tmp_path, edema=ARRAY == 2, **{name: ARRAY == 4}), "native")


def test_contradictions_stray_values_and_files_without_tumor_are_refused(tmp_path):
    edema = {"Name": "Edema", "LabelValue": 1}
    for layer, segment, cause in [
        (ARRAY > 0, edema | {"Tags": f"TerminologyEntry:{NECROSIS.terminology}|"}, "terminology of necrosis"),
        (ARRAY, edema, "none of its segments"),
        (ARRAY > 0, edema | {"Name": "Brain"}, "no tumor segment"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_rater_file(save_segments(tmp_path / "a.seg.nrrd", [layer], [segment]))


@pytest.mark.parametrize(
    ("name", "compartment"),
    [
        *((compartment.title, compartment) for compartment in Compartment),
        ("GD-enhancing tumor (ET)", ENHANCING),
        ("EnhancingTumour_2", ENHANCING),
        ("nonenhancing", NON_ENHANCING),
        ("Non-contrast-enhancing tumor", NON_ENHANCING),
        ("NCR/NET", NECROSIS),
        ("T2/FLAIR abnormality", EDEMA),
        ("peritumoral_edema", EDEMA),
        ("not enhancing", None),
        ("enhancing + necrosis", None),
        ("Edema (necrosis)", None),
        ("tumor without necrosis", None),
    ],
)
def test_names_are_understood_only_as_whole_phrases(name, compartment):
    assert compartment_of(name) == compartment


def test_a_cropped_and_layered_file_saved_by_slicer_reads_right(tmp_path):
    slicer = pytest.importorskip("slicer")
    from vtkmodules.util.numpy_support import numpy_to_vtk

    scene = slicer.vtkMRMLScene()
    node = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    for name, mask in {"Edema": ARRAY > 0, "Enhancing tumor": ARRAY == 4, "Necrosis": ARRAY == 1}.items():
        image, source = slicer.vtkOrientedImageData(), to_itk(LABELS)
        image.SetDimensions(source.GetSize())
        image.SetSpacing(source.GetSpacing())
        image.SetOrigin(np.multiply(source.GetOrigin(), (-1, -1, 1)))
        image.SetDirections((np.reshape(source.GetDirection(), (3, 3)) * [[-1], [-1], [1]]).tolist())
        image.GetPointData().SetScalars(numpy_to_vtk(mask.astype(np.uint8).ravel(), deep=True))
        segment = slicer.vtkSegment()
        segment.SetName(name)
        segment.AddRepresentation("Binary labelmap", image)
        node.GetSegmentation().AddSegment(segment)
    storage = scene.AddNewNodeByClass("vtkMRMLSegmentationStorageNode")
    storage.SetFileName(str(tmp_path / "a.seg.nrrd"))
    storage.CropToMinimumExtentOn()
    assert storage.WriteData(node)

    labels = read_rater_file(tmp_path / "a.seg.nrrd").labels
    assert labels.array.size < ARRAY.size
    assert_same(resample(labels, LABELS.grid, nearest=True), LABELS)


@pytest.mark.parametrize("value", [1, 255])
def test_a_binary_mask_of_the_enhancing_tumor_leaves_the_other_compartments_missing(tmp_path, value):
    enhancing = blocks().array == 4
    path = save_nifti(tmp_path / "mask.nii", blocks().with_array(enhancing * np.uint8(value)))
    rater = read_rater_file(path, "enhancing-mask")
    np.testing.assert_array_equal(rater.labels.array, 4 * enhancing)
    assert rater.compartments == {Compartment.ENHANCING}
