"""Reduce MRIcron's Colin27 templates to the atlas that ships. Usage: build_atlas.py TEMPLATES_FOLDER"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from GBMCommonLib.imaging.atlas import ATLAS_FOLDER
from GBMCommonLib.imaging.brain_shape import filled
from GBMCommonLib.imaging.files import read_volume, write_volume
from GBMCommonLib.imaging.resampling import rescale

_CLOSING_MM = 8


def main(templates: Path) -> None:
    head, brain = (read_volume(templates / name).reoriented() for name in ("ch2.nii.gz", "ch2bet.nii.gz"))
    margin = _CLOSING_MM + 1
    grown = ndimage.distance_transform_edt(np.pad(brain.array == 0, margin, constant_values=True)) <= _CLOSING_MM
    closed = (ndimage.distance_transform_edt(filled(grown)) > _CLOSING_MM)[(slice(margin, -margin),) * 3]
    for stem, volume in (("head", head), ("brain", brain.with_array(255.0 * closed))):
        reduced = rescale(volume, head.grid.with_spacing(2.0))
        write_volume(reduced.with_array(np.rint(reduced.array).astype(np.uint8)), ATLAS_FOLDER, stem)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
