import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from followup.builders import a_folder, balls
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.files import write_volume
from GBMCommonLib.imaging.phantom import Tumor, synthetic_head
from GBMCommonLib.imaging.volume import Grid, Volume
from GBMLongitudinalLib.cli import main
from GBMLongitudinalLib.followup.event_table import read_event_table
from GBMLongitudinalLib.followup.folder import find_patient
from GBMLongitudinalLib.followup.limits import MAX_VISITS
from GBMLongitudinalLib.followup.loading import Settings, load_patient
from inputs.builders import dicom_slices, noise, save_dicom


def with_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize(
    "names",
    [
        ("t1c.nii.gz", "t1.nrrd", "T2.mha", "FLAIR.NII"),
        ("BraTS2021_00003_t1ce.nii.gz", "BraTS2021_00003_t1.nii.gz", "B_t2.nii.gz", "BraTS2021_00003_flair.nii.gz"),
        ("BraTS-GLI-00000-000-t1c.nii.gz", "BraTS-GLI-0-t1n.nii.gz", "BraTS-GLI-0-t2w.nii.gz", "BraTS-0-t2f.nii.gz"),
        ("T1_Gd.nii", "T1_pre.nii", "T2w.nii", "T2_FLAIR.nii"),
        ("Ax T1+C.nii", "Ax T1.nii", "Ax T2.nii", "Ax T2 FLAIR.nii", "Ax T1 FLAIR.nii"),
        ("sub-01_ce-gad_T1w.nii.gz", "sub-01_T1w.nii.gz", "sub-01_T2w.nii.gz", "sub-01_FLAIR.nii.gz"),
        ("t1_post_contrast.nii", "pre_gd_t1.nii", "post_t2.nii", "FLAIR_ax.nii"),
        ("T1_MPRAGE_KM.nii", "non_ce_t1.nii", "t2_reg.nii", "flair_skull_strip.nii"),
        ("P1_T1c.nii", "site_c_t1.nii", "P1_T2.nii", "P1_FLAIR.nii", "P1_T1c_bias.nii", "results_t1c/a.txt"),
        ("AX T1 POST/1.dcm", "AX T1/1.dcm", "AX T2/1.dcm", "AX T2 FLAIR/1.dcm"),
        ("T1c/1.dcm", "T1/1.dcm", "T2/1.dcm", "Flair/1.dcm"),
    ],
)
def test_scans_are_known_by_their_usual_names(tmp_path, names):
    (visit,) = find_patient(with_files(tmp_path, *(f"pre/{name}" for name in names))).visits
    found = [visit.scans[sequence].name for sequence in ("t1c", "t1", "t2", "flair")]
    assert found == [name.split("/")[0] for name in names[:4]]


def test_of_two_variants_of_a_scan_neither_is_picked(tmp_path):
    (visit,) = find_patient(with_files(tmp_path, "pre/t1c.nii", "pre/t2_reg.nii", "pre/t2_raw.nii")).visits
    assert (list(visit.scans), visit.ignored) == (["t1c"], ("t2_raw.nii", "t2_reg.nii"))


def test_raters_are_named_by_their_files_and_never_taken_for_scans(tmp_path):
    names = ("labels-Dr. Zoë.nii.gz", "Ben.seg.nrrd", "labels-t1c.nrrd", "BraTS_007_seg.nii.gz", "labels-C.dcm")
    files = find_patient(with_files(tmp_path, *(f"pre/{name}" for name in names), "post/labels-ben.nii"))
    assert (set(files.visits[0].raters), files.visits[0].scans) == ({"Dr. Zoë", "Ben", "t1c", "seg", "C"}, {})
    assert set(files.visits[1].raters) == {"Ben"}


def test_stray_files_are_passed_over_and_stray_images_are_mentioned(tmp_path):
    strays = ("notes.txt", ".DS_Store", "pre/._t1c.nii.gz", "pre/Thumbs.db", "pre/adc.nii.gz", "pre/brain-mask.nii.gz")
    strays += ("pre/labels-A - Copy.nii", "letters/referral.pdf", "old/t1c.nii.gz", "__MACOSX/t1c.nii.gz", "post/x.txt")
    files = find_patient(with_files(tmp_path, "pre/t1c.nii.gz", *strays))
    (visit,) = files.visits
    assert (list(visit.scans), visit.raters, visit.ignored) == (["t1c"], {}, ("adc.nii.gz", "labels-A - Copy.nii"))
    assert [note.split("'")[1] for note in files.notes] == ["old", "post"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (("pre/t1c.nii.gz", "followup/t1c.nii.gz"), "'followup' in .* is not a time point"),
        (("pre/t1c.nii.gz", "pre/x_t1ce.nii.gz"), "two files for t1c"),
        (("post/t1_post.nii", "post/t1c_post.nii"), "two files for t1c"),
        (("03-04-2024/t1c.nii.gz",), "ambiguous"),
        (("week-1/t1c.nii.gz", "day-7/t1c.nii.gz"), "two visits at one time"),
        (("t1c.nii.gz",), "no visit folders"),
        (tuple(f"day-{day}/t1c.nii" for day in range(MAX_VISITS + 1)), "more than the limit"),
    ],
)
def test_a_folder_that_could_be_misread_is_refused_before_any_image_is_opened(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        find_patient(with_files(tmp_path, *names))


def test_the_folders_own_events_are_used_even_if_it_was_renamed(tmp_path):
    with_files(tmp_path, "pre/t1c.nii.gz").joinpath("Events.csv").write_text("patient,timepoint,event\nP1,post,surgery")
    files = find_patient(tmp_path)
    assert [event.kind for event in files.events] == ["surgery"]
    assert "names the patient otherwise" in files.notes[0]


def test_a_patient_whom_the_cohorts_events_leave_out_is_noted(tmp_path):
    (tmp_path / "events.csv").write_text("patient,timepoint,event\nP-1,post,surgery")
    files = find_patient(with_files(tmp_path / "P1", "pre/t1c.nii.gz"), read_event_table(tmp_path / "events.csv"))
    assert files.notes == ("events.csv has no row for this patient.",)


def test_plain_labels_need_a_convention_which_may_differ_by_rater(tmp_path):
    files = find_patient(a_folder(tmp_path, {"pre": 8}))
    with pytest.raises(InputError, match=r"labels-Anna\.nii\.gz does not say"):
        load_patient(files, Settings())
    patient, _ = load_patient(files, Settings("native", {"ben": "brats2024"}))
    assert (patient.visits[0].volume_ml("Anna", "cet"), patient.visits[0].volume_ml("Ben", "cet")) == (2.109, 0)


def test_dicom_visits_of_two_people_are_never_one_patient(tmp_path):
    for label, identifier in (("pre", "P001"), ("post", "P002")):
        (tmp_path / label).mkdir()
        save_dicom(tmp_path / label / "t1c", dicom_slices(noise(), PatientID=identifier))
    with pytest.raises(InputError, match="different patients"):
        load_patient(find_patient(tmp_path), Settings())


def test_visits_are_registered_so_that_only_a_truly_new_lesion_is_new(tmp_path):
    small = Tumor((-30, 32, 14), 7, 7, 3)
    moved = np.eye(4)
    moved[:3, :3], moved[:3, 3] = Rotation.from_euler("xz", (6, 10), degrees=True).as_matrix(), (18, -12, 9)
    for label, tumors, matrix in (("day-0", [small], np.eye(4)), ("day-90", [small, Tumor(radius_mm=9)], moved)):
        scans, labels = synthetic_head(tumors, spacing_mm=2, seed=len(tumors))
        grid = Grid(labels.grid.shape, matrix @ labels.grid.affine)
        (tmp_path / label).mkdir()
        write_volume(Volume(scans["t1c"].array, grid), tmp_path / label, "t1c")
        write_volume(Volume(labels.array, grid), tmp_path / label, "labels-A")
    later = load_patient(find_patient(tmp_path), Settings("native", method=None))[0].visits[1]
    assert np.array(later.to_reference) @ moved @ (30, 30, 30, 1) == pytest.approx((30, 30, 30, 1), abs=1)
    assert [(lesion.identity, lesion.new) for lesion in later.measurements["A"].lesions] == [(2, True), (1, False)]
    assert later.notes == ()


def test_labels_that_do_not_fit_the_scan_are_flagged(tmp_path):
    scans, labels = synthetic_head(spacing_mm=2)
    (tmp_path / "pre").mkdir()
    write_volume(scans["t1c"], tmp_path / "pre", "t1c")
    write_volume(labels.with_array(np.array([0, 4, 2, 3, 1], np.uint8)[labels.array]), tmp_path / "pre", "labels-A")
    write_volume(balls(((520, 20, 20), 8), grid=Grid.axial((40, 40, 40), 1, (500, 0, 0))), tmp_path / "pre", "labels-B")
    swapped, outside = load_patient(find_patient(tmp_path), Settings("native", method=None))[0].visits[0].notes
    assert "check the label convention" in swapped
    assert "B lie outside the scan" in outside


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ("", "such as P1, or run 'gbm-longitudinal cohort'"),
        ("P1/pre", "which holds this visit"),
        ("P1/pre/t1c.nii.gz", "an image, not a table"),
    ],
)
def test_a_report_on_the_wrong_level_of_a_study_names_the_right_one(tmp_path, capsys, given, remedy):
    source = with_files(tmp_path / "study", "P1/pre/t1c.nii.gz") / given
    assert main(["report", str(source), "--out", str(tmp_path / "out")]) == 1
    assert remedy in capsys.readouterr().err


def test_a_scan_beside_the_visits_is_not_left_out_unnoticed(tmp_path):
    files = find_patient(with_files(tmp_path, "t1c.nii.gz", "notes.txt", "week-12/t1c.nii.gz"))
    assert files.notes == ("t1c.nii.gz is in no visit's folder, and was left out.",)


def test_the_bare_command_lists_what_it_can_do(capsys):
    assert main([]) == 2
    assert "cohort" in capsys.readouterr().err
