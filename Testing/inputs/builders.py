"""Small images in the forms that scanners and other programs write, made without the product's own writers."""

import nibabel
import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import EnhancedMRImageStorage, ExplicitVRLittleEndian, MRImageStorage, generate_uid
from scipy.spatial.transform import Rotation

from GBMCommonLib.imaging.volume import Grid, Volume

NAME, BIRTH_DATE = "Quixote^Dulcinea", "19540317"
RAS_LPS = np.diag([-1.0, -1, 1, 1])


def oblique_grid(shape=(12, 20, 18), spacing_mm=(2.0, 0.9, 0.8), angles=(0.2, -0.1, 0.3), tilt=0.0):
    affine = Grid.axial(shape, spacing_mm, (-11.5, 7.25, 30)).affine
    affine[1, 0] = tilt * spacing_mm[0]
    affine[:3, :3] = Rotation.from_rotvec(angles).as_matrix() @ affine[:3, :3]
    return Grid(shape, affine)


def noise(grid=None, seed=0):
    grid = grid or oblique_grid()
    return Volume(np.random.default_rng(seed).integers(10, 120, grid.shape).astype(np.int16), grid)


def blocks(grid=None):
    """Native labels: necrosis in enhancing tumor in edema."""
    grid = grid or oblique_grid()
    array = np.zeros(grid.shape, np.uint8)
    array[2:10, 2:16, 3:15], array[3:9, 4:12, 5:13], array[5:7, 6:9, 7:10] = 2, 4, 1
    return Volume(array, grid)


def ras_affine(grid):
    return RAS_LPS @ grid.affine[:, [2, 1, 0, 3]]


def save_nifti(path, volume, kind=nibabel.Nifti1Image, **fields):
    """Save with nibabel, then overwrite header fields as given."""
    image = kind(volume.array.T, ras_affine(volume.grid), dtype=volume.array.dtype)
    image.set_qform(image.affine, 1)
    image.set_sform(image.affine, 1)
    nibabel.save(image, path)
    if fields:
        header = kind.header_class(path.read_bytes()[: image.header.sizeof_hdr], check=False)
        for key, value in fields.items():
            header[key] = value
        path.write_bytes(header.binaryblock + path.read_bytes()[len(header.binaryblock) :])
    return path


def assert_same(volume, expected):
    assert volume.grid.matches(expected.grid, 0.002)
    np.testing.assert_array_equal(volume.array, expected.array)


def _decimals(values):
    return [round(float(value), 6) for value in values]


def dicom_slices(volume, **tags):
    """A classic MR series, as one dataset for each slice."""
    grid, series_uid = volume.grid, generate_uid()
    axes = grid.affine[:3, :3] / grid.spacing_mm
    common = {
        "SpecificCharacterSet": "ISO_IR 192",
        "SOPClassUID": MRImageStorage,
        "PatientName": NAME,
        "PatientID": "P001",
        "PatientBirthDate": BIRTH_DATE,
        "PatientSex": "F",
        "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
        "FrameOfReferenceUID": "1.2.826.0.1.3680043.8.498.2",
        "StudyDate": "20240305",
        "StudyTime": "101500",
        "StudyID": "1",
        "SeriesInstanceUID": series_uid,
        "SeriesNumber": 5,
        "SeriesDescription": "AX T1 POST",
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ImageOrientationPatient": _decimals([*axes[:, 2], *axes[:, 1]]),
        "PixelSpacing": _decimals(grid.spacing_mm[1:]),
        "SliceThickness": _decimals(grid.spacing_mm)[0],
    }
    slices = []
    for index, plane in enumerate(volume.array):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.update(common | tags)
        dataset.set_pixel_data(np.ascontiguousarray(plane), "MONOCHROME2", 16)
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = _decimals(grid.to_world((index, 0, 0)))
        slices.append(dataset)
    return slices


def _item(**tags):
    item = Dataset()
    item.update(tags)
    return [item]


def enhanced(slices, slopes=None):
    """The slices as one Enhanced MR dataset."""
    dataset, first = Dataset(), slices[0]
    dataset.file_meta = first.file_meta
    moved = ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness", "PixelData")
    dataset.update({element.keyword: element.value for element in first if element.keyword not in moved})
    dataset.SOPClassUID, dataset.NumberOfFrames = EnhancedMRImageStorage, len(slices)
    dataset.PixelData = b"".join(each.PixelData for each in slices)
    dataset.SharedFunctionalGroupsSequence = _item(
        PixelMeasuresSequence=_item(PixelSpacing=first.PixelSpacing, SliceThickness=first.SliceThickness)
    )
    dataset.PerFrameFunctionalGroupsSequence = [
        _item(
            PlanePositionSequence=_item(ImagePositionPatient=each.ImagePositionPatient),
            PlaneOrientationSequence=_item(ImageOrientationPatient=each.ImageOrientationPatient),
            PixelValueTransformationSequence=_item(RescaleSlope=slope, RescaleIntercept=0),
        )[0]
        for each, slope in zip(slices, slopes or [1] * len(slices), strict=True)
    ]
    return dataset


def save_dicom(folder, datasets):
    """Save under names that, as in a PACS export, have no suffix and tell nothing of the order."""
    folder.mkdir(parents=True, exist_ok=True)
    start = len(list(folder.iterdir()))
    for number, index in enumerate(np.random.default_rng(0).permutation(len(datasets)), start):
        pydicom.dcmwrite(folder / f"IM{number:04}", datasets[index], enforce_file_format=True)
    return folder
