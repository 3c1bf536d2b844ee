"""A DICOM folder as one scan."""

from pathlib import Path

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.catalog import Series, find_series, list_files
from GBMCommonLib.imaging.files import IMAGE_SUFFIXES
from GBMCommonLib.imaging.formats.stored import StoredImage
from GBMCommonLib.imaging.scan import MIN_SLICES

_LISTED_SERIES = 4


def open_dicom(path: Path) -> StoredImage:
    stack = only_series(path).stack
    return StoredImage(stack.grid, 1, lambda: stack.read()[None])


def only_series(path: Path) -> Series:
    """The one series in a folder, or the series that a file belongs to."""
    if not path.is_dir():
        return _series_of_file(path)
    found = find_series(path, list_files(path))
    if len({series.instance.identity.key for series in found}) > 1:
        raise InputError(
            f"{path} holds images of more than one patient; give the folder of one series, "
            "or sort the export with 'gbm-longitudinal import'."
        )
    series = _only_volume([series for series in found if len(series.frames) >= MIN_SLICES] or found, path)
    _check_no_rival(path, series)
    return series


def _check_no_rival(folder: Path, series: Series) -> None:
    """Whoever gives a folder of converted scans does not mean a series somewhere below it."""
    images = (path for path in sorted(folder.glob("[!.]*")) if path.name.lower().endswith(IMAGE_SUFFIXES))
    if series.instance.path.parent != folder and (image := next(images, None)):
        raise InputError(
            f"{folder} holds both {series.instance.identity.scrubbed(image.name)} and, in a subfolder, a DICOM series; "
            "give the file or the subfolder that you mean."
        )


def _series_of_file(path: Path) -> Series:
    own = find_series(path, [path])
    if sum(len(series.frames) for series in own) > 1:
        return _only_volume(own, path)
    # The file goes first, so that it is the one kept if the folder holds a copy of it.
    neighbors = sorted(other for other in path.parent.iterdir() if other != path and not other.name.startswith("."))
    found = find_series(path, [path, *neighbors])
    return next((series for series in found if any(frame.instance.path == path for frame in series.frames)), own[0])


def _only_volume(found: list[Series], path: Path) -> Series:
    # Philips can put the phase in the same file as the magnitude.
    found = [series for series in found if series.acquisition.is_magnitude] or found
    if len(found) > 1:
        titles = [series.title for series in found[:_LISTED_SERIES]] + ["..."] * (len(found) > _LISTED_SERIES)
        raise InputError(
            f"{path} holds {len(found)} series or echoes ({', '.join(titles)}); give the folder or one file of the "
            "series you mean, or sort the export with 'gbm-longitudinal import'."
        )
    return found[0]
