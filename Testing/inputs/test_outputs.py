import os
from pathlib import Path

import pytest

from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.rater_file import read_rater_file
from GBMCommonLib.imaging.segmentation_file import write_segmentation
from GBMCommonLib.outputs import staged_folder
from inputs.builders import assert_same, blocks, noise, oblique_grid

EARLIER = {"a.txt": "old a", "stale.txt": "stale", "summary.json": "old summary", "notes.txt": "the user's"}


@pytest.fixture
def folder(tmp_path):
    for name, text in EARLIER.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def contents(folder):
    return {path.name: path.read_text() if path.is_file() else "folder" for path in folder.iterdir()}


def write_results(folder, **options):
    with staged_folder(folder, replaces=["stale.txt"], **options) as scratch:
        for name in ("a.txt", "b.txt", "summary.json"):
            (scratch / name).write_text("new")


def test_results_replace_the_earlier_ones_and_nothing_else(folder):
    write_results(folder)
    assert contents(folder) == {"a.txt": "new", "b.txt": "new", "summary.json": "new", "notes.txt": "the user's"}


@pytest.mark.parametrize("after_moves", range(1, 7))
def test_ctrl_c_after_any_move_leaves_the_earlier_results(folder, monkeypatch, after_moves):
    replace, moves = Path.replace, []

    def interrupted(source, target):
        moves.append(replace(source, target))
        if len(moves) == after_moves:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_results(folder)
    assert contents(folder) == EARLIER


@pytest.mark.parametrize(
    "write",
    [
        lambda scratch: write_volume(noise(), scratch, "nifti"),
        lambda scratch: write_volume(noise(oblique_grid(tilt=0.3)), scratch, "nrrd"),
        lambda scratch: write_segmentation(blocks(), scratch / "a.seg.nrrd"),
    ],
)
def test_running_out_of_space_is_one_sentence_and_leaves_nothing(tmp_path, write):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"no space left.*results"), staged_folder(tmp_path / "results") as scratch:
            write(scratch)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == {}


def test_an_input_is_never_overwritten_under_any_of_its_names(folder, tmp_path_factory):
    link = tmp_path_factory.mktemp("elsewhere") / "scan"
    link.symlink_to(folder / "a.txt")
    for given in (folder / "a.txt", folder / "stale.txt", link):
        with pytest.raises(InputError, match="overwrite the input"):
            write_results(folder, inputs=[given])
        assert contents(folder) == EARLIER


def test_our_own_segmentation_is_replaced_but_one_saved_by_slicer_is_not(tmp_path):
    def write():
        with staged_folder(tmp_path) as scratch:
            write_segmentation(blocks(), scratch / "segmentation.seg.nrrd")

    write()
    write()
    slicer = pytest.importorskip("slicer")
    scene = slicer.vtkMRMLScene()
    node, storage = (scene.AddNewNodeByClass(f"vtkMRMLSegmentation{kind}Node") for kind in ("", "Storage"))
    storage.SetFileName(str(tmp_path / "segmentation.seg.nrrd"))
    assert storage.ReadData(node)
    assert node.GetSegmentation().GetNthSegment(3).GetName() == "Enhancing tumor"
    assert storage.WriteData(node)
    assert_same(read_rater_file(tmp_path / "segmentation.seg.nrrd").labels, blocks())
    with pytest.raises(InputError, match="a rater has saved"):
        write()


def test_a_file_in_place_of_the_folder_or_a_folder_in_place_of_a_file_is_refused(folder):
    with pytest.raises(InputError, match=r"a\.txt is a file"):
        write_results(folder / "a.txt" / "results")
    (folder / "b.txt").mkdir()
    with pytest.raises(InputError, match="name of a result file"):
        write_results(folder)
    assert contents(folder) == EARLIER | {"b.txt": "folder"}


def test_scratch_of_a_killed_run_is_cleared_but_not_that_of_a_running_one(tmp_path):
    for name in (".partial-killed", ".partial-running"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / ".partial-killed", (0, 0))
    write_results(tmp_path)
    assert [path.name for path in tmp_path.glob(".*")] == [".partial-running"]
