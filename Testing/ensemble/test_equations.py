"""Each fast member against a slow one that follows the paper's equations literally."""

import heapq
import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from GBMCommonLib.imaging.model import Model
from GBMEnsembleLib.segmentation import paths
from GBMEnsembleLib.segmentation.averaging import otsu_threshold
from GBMEnsembleLib.segmentation.features import voxel_features
from GBMEnsembleLib.segmentation.fuzzy import Affinity, connectedness
from GBMEnsembleLib.segmentation.growcut import grow_cut
from GBMEnsembleLib.segmentation.masks import without_strays
from GBMEnsembleLib.training.svm import fit_svm

shapes = st.tuples(st.integers(1, 5), st.integers(2, 5), st.integers(2, 6))
rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def neighbors(voxel, shape, adjacency):
    for step in product((-1, 0, 1), repeat=3):
        other = tuple(at + by for at, by in zip(voxel, step, strict=True))
        allowed = any(step) if adjacency == 26 else sum(map(abs, step)) == 1
        if allowed and all(0 <= at < size for at, size in zip(other, shape, strict=True)):
            yield other


def random_case(rng, shape):
    roles = rng.permutation(math.prod(shape)).reshape(shape)
    return rng.uniform(20, 200, shape).astype(np.float32), roles < 2, (roles >= 2) & (roles < 4)


def automaton(image, tumor, background):
    label, strength = tumor * 1 - background * 1, (tumor | background) * 1.0
    while True:
        next_label, next_strength = label.copy(), strength.copy()
        for p in np.ndindex(image.shape):
            for q in neighbors(p, image.shape, 26):
                attack = (1 - abs(float(image[p]) - float(image[q])) / float(image.max())) * strength[q]
                if attack > next_strength[p]:
                    next_label[p], next_strength[p] = label[q], attack
        if (next_strength == strength).all():
            return 0.5 + label * strength / 2
        label, strength = next_label, next_strength


@given(rngs, shapes)
def test_growcut_ends_where_the_cellular_automaton_does(rng, shape):
    case = random_case(rng, shape)
    np.testing.assert_allclose(grow_cut(*case), automaton(*case), atol=1e-5)


def test_growcut_is_the_same_when_its_links_are_too_many_to_keep(monkeypatch):
    case = random_case(np.random.default_rng(0), (6, 7, 8))
    kept = grow_cut(*case)
    monkeypatch.setattr(paths, "_MAX_KEPT_LINKS", 0)
    np.testing.assert_array_equal(grow_cut(*case), kept)


def literal_fuzzy_connectedness(image, seeds):
    f = image.astype(float)
    near = {q for seed in map(tuple, np.argwhere(seeds)) for q in (seed, *neighbors(seed, f.shape, 26))}
    pairs = [(f[c], f[d]) for c in near for d in neighbors(c, f.shape, 6) if d in near and c < d]
    relative, sums = [abs(c - d) / (c + d) for c, d in pairs], [c + d for c, d in pairs]
    m1, s1 = np.mean(relative), 2 * np.std(relative)
    a1, a2 = np.mean(sums) - 2 * np.std(sums), np.mean(sums) + 2 * np.std(sums)

    def affinity(c, d):
        h1 = math.exp(-0.5 * ((abs(c - d) / (c + d) - m1) / s1) ** 2)
        return h1 * (0 if c + d < a1 else 1 if c + d > a2 else (c + d - a1) / (a2 - a1))

    strength, queue = seeds * 1.0, [(-1.0, tuple(seed)) for seed in np.argwhere(seeds)]
    while queue:
        _, c = heapq.heappop(queue)
        for d in neighbors(c, f.shape, 6):
            if (offer := min(strength[c], affinity(f[c], f[d]))) > strength[d]:
                strength[d] = offer
                heapq.heappush(queue, (-offer, d))
    return strength


@given(rngs, shapes)
def test_fuzzy_connectedness_is_the_weakest_link_of_the_best_path(rng, shape):
    image, seeds, _ = random_case(rng, shape)
    fast = connectedness(image, seeds, Affinity.around(image, seeds))
    np.testing.assert_allclose(fast, literal_fuzzy_connectedness(image, seeds), atol=1e-4)


def test_fuzzy_connectedness_fills_a_perfectly_uniform_lesion():
    image, seeds = np.zeros((9, 9, 9), np.float32), np.zeros((9, 9, 9), bool)
    image[2:7, 2:7, 2:7], seeds[4, 4, 4] = 100, True
    np.testing.assert_array_equal(connectedness(image, seeds, Affinity.around(image, seeds)) > 0.5, image > 0)


@given(rngs, shapes)
def test_the_42_features_are_gaussian_derivatives_and_hessian_eigenvalues(rng, shape):
    image, columns = random_case(rng, shape)[0], []
    for sigma in (1, 2, 4):

        def derivative(*axes, sigma=sigma):
            order = [axes.count(axis) for axis in range(3)]
            return ndimage.gaussian_filter(image.astype(float), sigma, order=order, mode="nearest").ravel()

        gradient = [derivative(axis) for axis in range(3)]
        hessian = np.array([[derivative(row, column) for column in range(3)] for row in range(3)])
        columns += [derivative(), np.linalg.norm(gradient, axis=0), *gradient]
        columns += [*hessian[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)], *np.linalg.eigvalsh(hessian.T).T]
    fast = voxel_features(image, tuple(map(np.arange, shape)))
    assert fast.shape == (image.size, 42)
    np.testing.assert_allclose(fast, np.transpose(columns), atol=0.01)


def test_the_exported_svm_is_a_rising_sigmoid_of_scikit_learns_margin(tmp_path):
    rng, labels = np.random.default_rng(0), np.arange(80) < 40
    cases = [(rng.normal(5, 3, (80, 42)) + labels[:, None], labels) for _ in range(4)]
    machine = fit_svm(cases, tmp_path / "svm.onnx")
    rows = np.concatenate([features for features, _ in cases])
    margins = machine.decision_function((rows - rows.mean(axis=0)) / rows.std(axis=0))
    scores = Model(tmp_path / "svm.onnx")(rows).ravel().astype(float)
    assert np.corrcoef(margins, np.log(scores / (1 - scores)))[0, 1] == pytest.approx(1, abs=1e-5)


@given(rngs)
def test_otsus_threshold_maximizes_the_variance_between_classes(rng):
    values = rng.beta(*rng.uniform(0.3, 2, 2), (8, 8, 8)).astype(np.float32)

    def between(threshold):
        above = values > threshold
        return above.mean() * (1 - above.mean()) * (values[above].mean() - values[~above].mean()) ** 2

    assert between(otsu_threshold(values)) >= 0.995 * max(map(between, np.unique(values)[:-1]))


@given(rngs)
def test_cleaning_removes_specks_and_components_with_only_background_seeds(rng):
    mask, tumor, background = (rng.random((7, 8, 9)) < share for share in (0.1, 0.05, 0.1))
    expected, unseen = np.zeros_like(mask), set(map(tuple, np.argwhere(mask)))
    while unseen:
        component = [unseen.pop()]
        for voxel in component:
            touching = unseen.intersection(neighbors(voxel, mask.shape, 26))
            unseen -= touching
            component += touching
        at = tuple(np.transpose(component))
        expected[at] = len(component) >= 3 and (tumor[at].any() or not background[at].any())
    np.testing.assert_array_equal(without_strays(mask, tumor, background, 3, spare_seeded=False), expected)
