import contextlib

import numpy as np
import pytest
import SimpleITK as sitk

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import read_scan
from GBMCommonLib.imaging.itk import to_itk
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from inputs.builders import blocks, dicom_slices, noise, oblique_grid, save_dicom

TRIALS = 150


def damage_in_turn(path, read, header_bytes):
    """Change one byte of the header at a time, and count the refusals. Any other exception fails the test."""
    content, rng, accepted = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(TRIALS):
        changed = bytearray(content)
        changed[rng.integers(header_bytes)] = rng.choice([0, 255, 127, ord("-"), ord("0"), ord("9"), ord(" ")])
        path.write_bytes(changed)
        with contextlib.suppress(InputError):
            read()
            accepted += 1
    return TRIALS - accepted


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha", "a.seg.nrrd", "series/IM0000"])
def test_a_damaged_header_gives_a_message_or_an_image_and_never_a_traceback(tmp_path, capfd, name):
    path = tmp_path / name
    if name == "a.seg.nrrd":
        write_segmentation(blocks(), path)
        refused = damage_in_turn(path, lambda: read_rater_file(path), 1000)
    elif name.startswith("series"):
        save_dicom(path.parent, dicom_slices(noise(oblique_grid((3, 8, 8)))))
        refused = damage_in_turn(path, lambda: read_scan(path.parent), path.stat().st_size - 128)
    else:
        sitk.WriteImage(to_itk(noise()), path)
        refused = damage_in_turn(path, lambda: read_scan(path), 450)
    assert refused > 0
    assert capfd.readouterr() == ("", "")
