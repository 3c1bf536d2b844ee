"""Thick slices have a network of their own, which is taught by the one for thin slices."""

import numpy as np
import pytest
import torch

from GBMCommonLib.imaging.resampling import rescale
from GBMCommonLib.imaging.subvoxels import fold
from GBMCommonLib.training.lesions import hazy
from GBMEnsembleLib.segmentation.pipeline import segment
from GBMEnsembleLib.segmentation.prepared import PreparedScan
from GBMEnsembleLib.training.rims import with_painted_rim
from GBMEnsembleLib.training.thick import lesson_loss

DISTANCE_MM = np.linalg.norm(np.indices((48, 48, 48), np.float32) - 23.5, axis=0)


@pytest.mark.parametrize(
    ("spacing_mm", "used"),
    [((2.5, 1, 1), "network.onnx"), ((3, 1, 1), "thick-network.onnx"), ((1, 1, 5), "thick-network.onnx")],
)
def test_the_result_names_the_network_that_its_slices_called_for(a_real_case, spacing_mm, used):
    scan, truth, seeds = a_real_case
    outline = segment(PreparedScan(rescale(scan, scan.grid.with_spacing(spacing_mm))), seeds, "network")
    assert list(outline.models) == [used]
    assert outline.volume_ml == pytest.approx(truth.array.sum() / 1000, rel=0.2)


def test_a_lesson_minds_a_wider_rim_more_than_a_displaced_one():
    def rim(inner_mm, outer_mm, shift_mm=0):
        logits = 4 * np.minimum(DISTANCE_MM - inner_mm, outer_mm - DISTANCE_MM)
        return torch.from_numpy(fold(np.roll(logits, shift_mm, 0)[None]))[None]

    same, displaced, wider = (
        lesson_loss(answer, rim(12, 15)) for answer in (rim(12, 15), rim(12, 15, 1), rim(11.5, 15.5))
    )
    assert same < displaced < wider


@pytest.mark.parametrize("seed", range(5))
def test_a_painted_rim_is_brighter_than_what_it_encloses_and_leaves_the_rest_alone(seed):
    core = (DISTANCE_MM < 15).astype(np.float32)
    original = 3 * core
    image, rim, painted_core = with_painted_rim(np.random.default_rng(seed), original, core)
    assert image[rim > 0.5].mean() > image[(painted_core > 0.5) & (rim < 0.5)].mean() + 0.3
    assert (rim <= painted_core).all()
    np.testing.assert_array_equal(image[DISTANCE_MM > 21], 0)


@pytest.mark.parametrize("seed", range(5))
def test_haze_dims_a_tumor_and_brightens_only_the_brain_near_it(seed):
    core, blank = (DISTANCE_MM < 6).astype(np.float32), np.indices(DISTANCE_MM.shape)[0] < 16
    original = np.where(blank, -3, 8 * core)
    change = hazy(np.random.default_rng(seed), original, core) - original
    assert change[core > 0].mean() < 0 <= change[core == 0].min()
    np.testing.assert_array_equal(change[blank | (DISTANCE_MM > 26)], 0)
