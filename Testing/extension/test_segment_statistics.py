"""The panels' volumes beside those that Slicer's Segment Statistics gives for the same nodes."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ensemble_module.reader import TUMOR, Reader, add_points, add_slice_warp, add_transform, to_world
from GBMCommonLib.imaging.compartments import Compartment
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.measures import volume_ml
from GBMCommonLib.imaging.phantom import synthetic_head
from GBMCommonLib.imaging.volume import Grid, Volume, bounding_box
from GBMCommonLib.scene.segments import add_segmentation_node, read_segment, write_compartments, write_segment
from GBMCommonLib.scene.volumes import add_volume_node
from GBMEnsembleLib.module.logic import GBMEnsembleLogic
from GBMLongitudinalLib.module.outline_nodes import readOutline
from host.segment_statistics import label_map_ml, scalar_volume_ml
from longitudinal_module.clinician import Clinician, paint

ENHANCING, EDEMA, NON_ENHANCING = (
    each.title for each in (Compartment.ENHANCING, Compartment.EDEMA, Compartment.NON_ENHANCING)
)
CUBE = Grid.axial((20, 20, 20), 1, 20)
OBLIQUE = Rotation.from_euler("xz", (12, 25), degrees=True).as_matrix()


def turned(volume, matrix):
    affine = volume.grid.affine.copy()
    affine[:3] = matrix @ affine[:3]
    return Volume(volume.array, Grid(volume.grid.shape, affine))


def filled_node(grid, compartment=Compartment.ENHANCING):
    node = add_segmentation_node("block")
    (segment_id,) = write_compartments(node, Volume(np.full(grid.shape, compartment), grid), [compartment]).values()
    return node, segment_id


@pytest.fixture(scope="module")
def an_oblique_head():
    """A scan and its labels, on voxels of three different lengths."""
    scans, labels = synthetic_head([TUMOR], spacing_mm=(3.3, 1.7, 1.4), skull=False)
    box = bounding_box(scans["t1c"].array, 2)
    return turned(scans["t1c"].cropped(box), OBLIQUE), turned(labels.cropped(box), OBLIQUE)


@pytest.mark.parametrize("is_transformed", [False, True])
def test_gbm_ensemble_shows_the_same_volume_before_and_after_a_brush_stroke(desktop, an_oblique_head, is_transformed):
    scan, seeds = add_volume_node(an_oblique_head[0], "scan"), add_points([("tumor", OBLIQUE @ Reader.RIM)])
    if is_transformed:
        transform = add_transform(shift=(7, -4, 2), degrees=33)
        for node in (scan, seeds):
            node.SetAndObserveTransformNodeID(transform.GetID())
    logic = GBMEnsembleLogic()
    node = logic.segment(scan, seeds, "growcut").segmentationNode
    reader = Reader(desktop)
    reader.choose(reader.panel.scan.selector, scan)

    volumes_ml = []
    for box, erase in ((np.s_[:0], False), (np.s_[10:14, 20:30, 20:30], False), (np.s_[::2], True)):
        paint(node, scan, box, erase=erase)
        reader.wait()
        volumes_ml.append(label_map_ml(node, ENHANCING))
        assert logic.measure(node) == pytest.approx(volumes_ml[-1], rel=1e-9)
        assert scalar_volume_ml(node, ENHANCING, scan) == pytest.approx(volumes_ml[-1], rel=1e-9)
        assert reader.total.startswith(f"{volumes_ml[-1]:.2f} mL")
    assert volumes_ml[0] < volumes_ml[1] > volumes_ml[2] > 0


def test_gbm_longitudinal_shows_the_same_volumes_through_edits_transforms_and_saving(
    desktop, an_oblique_head, tmp_path
):
    (tmp_path / "P/pre").mkdir(parents=True)
    for volume, stem in zip(an_oblique_head, ("t1c", "labels-Ann"), strict=True):
        write_volume(volume, tmp_path / "P/pre", stem)
    clinician, seen = Clinician(desktop), set()
    clinician.panel.logic.loadPatient(tmp_path / "P", "native", method=None)

    def compare():
        clinician.wait()
        result = clinician.result
        node, measured = result.segmentationNodes["pre"]["Ann"], result.patient.visits[0].measurements["Ann"]
        assert measured.cet_ml == pytest.approx(label_map_ml(node, ENHANCING), rel=1e-5)
        nce_t2_ml = label_map_ml(node, EDEMA) + label_map_ml(node, NON_ENHANCING)
        assert measured.nce_t2_ml == pytest.approx(nce_t2_ml, rel=1e-5)
        assert clinician.cells["pre", "Ann"].startswith(f"{label_map_ml(node, ENHANCING):.1f} mL")
        seen.add((round(measured.cet_ml, 3), round(measured.nce_t2_ml, 3)))
        return node, result.scanNodes["pre"]["t1c"]

    node, scan = compare()
    lesion = bounding_box(an_oblique_head[1].array == Compartment.ENHANCING)
    paint(node, scan, (slice(lesion[0].start - 1, lesion[0].start + 3), *lesion[1:]))
    compare()
    paint(node, scan, np.s_[:, lesion[1].start : lesion[1].start + 5], name=NON_ENHANCING)
    compare()
    assert scalar_volume_ml(node, ENHANCING, scan) == pytest.approx(label_map_ml(node, ENHANCING))
    node.SetAndObserveTransformNodeID(add_transform(degrees=20, scale=1.1).GetID())
    compare()
    desktop.save_and_reopen(tmp_path / "scene.mrb")
    compare()
    assert len(seen) == 4


def test_a_voxel_in_two_segments_is_counted_once(desktop):
    node, _segment_id = filled_node(CUBE, Compartment.EDEMA)
    core = Volume(np.ones((10, 10, 10), bool), CUBE.cropped((slice(5, 15),) * 3))
    write_segment(node, node.GetSegmentation().AddEmptySegment("", ENHANCING), core, CUBE)
    labels = readOutline(node, automatic=False).block

    assert (label_map_ml(node, EDEMA), label_map_ml(node, ENHANCING)) == (8, 1)
    assert volume_ml(labels.with_array(labels.array == Compartment.EDEMA)) == pytest.approx(7)


def test_tilting_the_slices_leaves_our_volume_alone_though_not_that_of_segment_statistics(desktop):
    shear = np.array([[1, 0, 0], [0, 1, np.tan(np.radians(20))], [0, 0, 1]])
    node, segment_id = filled_node(turned(Volume(np.ones(CUBE.shape), CUBE), shear).grid)

    assert volume_ml(read_segment(node, segment_id)) == pytest.approx(8)
    assert label_map_ml(node, ENHANCING) == pytest.approx(8 / np.cos(np.radians(20)))


@pytest.mark.parametrize("degrees", [0, 20, 45])
def test_a_segment_under_a_warp_is_whole_however_oblique(desktop, degrees):
    rotation = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    node, segment_id = filled_node(turned(Volume(np.ones(CUBE.shape), CUBE), rotation).grid)
    warp = add_slice_warp(1.5)
    node.SetAndObserveTransformNodeID(warp.GetID())
    low, high = (to_world(warp, (0, 0, height_mm)) for height_mm in (19.5, 39.5))

    measured_ml = volume_ml(read_segment(node, segment_id))
    assert measured_ml == pytest.approx(0.4 * (high[2] - low[2]), rel=0.04)
    # At 45 degrees, Slicer's own resampling keeps a tenth of the cube.
    if not degrees:
        assert measured_ml == pytest.approx(label_map_ml(node, ENHANCING))
