import argparse
import json

import nibabel
import numpy as np
import pytest

from GBMCommonLib.command import run_command
from GBMCommonLib.errors import InputError
from GBMCommonLib.imaging.dicom.export import find_origin
from GBMCommonLib.imaging.dicom.proposal import propose
from GBMCommonLib.imaging.dicom.same_patient import check_same_patient
from GBMCommonLib.imaging.dicom.source_file import SOURCE_FILE, read_source
from GBMCommonLib.imaging.dicom.studies import find_studies
from GBMCommonLib.imaging.files import read_scan
from GBMLongitudinalLib import pacs_cli, split_cli
from GBMLongitudinalLib.followup.folder import find_patient
from GBMLongitudinalLib.followup.loading import Settings, load_patient
from inputs.builders import BIRTH_DATE, assert_same, dicom_slices, noise, oblique_grid, ras_affine, save_dicom

THICK = oblique_grid((4, 8, 8), (5, 1, 1))
THIN = oblique_grid((8, 8, 8), (1, 1, 1))
SLAB = oblique_grid((3, 8, 8), (1, 1, 1))
CORONAL = oblique_grid((4, 8, 8), (5, 1, 1), (1.5, 0, 0))
AGENT = {"ContrastBolusAgent": "Gadovist"}
PROTOCOL = ["AX T1", "AX T2", "AX FLAIR", "AX T1 POST"]


def timing(repetition, echo, inversion=None, technique="SE"):
    return {"RepetitionTime": repetition, "EchoTime": echo, "InversionTime": inversion, "ScanningSequence": technique}


def at(hour):
    return {"AcquisitionTime": f"{hour}0000.25"}


def save_study(folder, protocol=PROTOCOL, **study_tags):
    """Series are numbered from 1. Each is a description, or a description with tags and perhaps a grid."""
    for number, series in enumerate(protocol, 1):
        description, tags, grid = (*series, THICK)[:3] if isinstance(series, tuple) else (series, {}, THICK)
        tags = {"SeriesNumber": number, "SeriesDescription": description} | study_tags | tags
        save_dicom(folder, dicom_slices(noise(grid, number), **tags))
    return folder


def command(*arguments):
    parser = argparse.ArgumentParser(prog="gbm-longitudinal")
    commands = parser.add_subparsers()
    pacs_cli.add_commands(commands)
    split_cli.add_commands(commands)
    return run_command(parser, list(map(str, arguments)))


def visits(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob("*/*"))


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        (PROTOCOL, "t1=1 t2=2 flair=3 t1c=4"),
        (["t1_mprage_sag", "t2_tse_tra", "t2_tirm_tra_dark-fluid", "t1_mprage_sag_KM"], "t1=1 t2=2 flair=3 t1c=4"),
        (["Ax T1 FLAIR", "Ax T2 FLAIR +C", "Ax FSPGR BRAVO+C", "Ax T2* GRE", "Ax DWI"], "t1=1 flair=2 t1c=3"),
        (["sT1W_3D_TFE pre gad", "T2W_TSE", "T1W_SE Gd", "SUB T1 post", "3-plane localizer T1"], "t1=1 t2=2 t1c=3"),
        (["T1 post-op", "T1 w/o contrast", "T1 pre-op +C"], "t1=2 t1c=3"),
        (
            [
                ("a", timing(500, 12)),
                ("b", timing(4000, 100)),
                ("c", timing(9000, 120, 2500)),
                ("d", timing(8, 3, None, "GR") | AGENT),
            ],
            "t1=1 t2=2 flair=3 t1c=4",
        ),
        (
            [
                ("FLAIR", timing(2000, 20, 860)),
                ("T2", timing(800, 25, None, "GR")),
                ("T2", timing(5000, 90, None, "EP")),
            ],
            "t1c?1 t1?1",
        ),
        (["T1", ("T2", AGENT), ("FLAIR", AGENT), ("T1", AGENT)], "t1=1 t2=2 flair=3 t1c=4"),
        (["T1 post", ("T1 post", {}, THIN), ("T1 post MPR", {"ImageType": ["DERIVED", "SECONDARY"]}, THIN)], "t1c=2"),
        ([("T1 post", {}, CORONAL), "T1 post"], "t1c=2"),
        (["T1 post", ("T1 post sella", {}, SLAB)], "t1c=1"),
        (["T1 post", "T1 post repeat"], "t1c?1,2"),
        (["T1", "T1"], "t1c?1,2 t1?1,2"),
        ([("T1", AGENT), ("T1", AGENT, THIN)], "t1c?1,2 t1?1,2"),
        ([("T1 post", {"Modality": "CT"})], ""),
        ([("T1", at("10")), ("T1 post", at("11")), ("MPRAGE", at("12"), THIN)], "t1=1 t1c=2"),
        ([("T1 post", at("11")), ("MPRAGE", at("12"), THIN)], "t1c=1 t1?2"),
        ([("T1 post", {"ImageType": ["ORIGINAL", "M", kind]}) for kind in ("ND", "DIS2D")], "t1c=2"),
        (["T1 post", ("tune", timing(8, 3, None, "GR") | AGENT, THIN)], "t1c=1"),
    ],
)
def test_sequences_are_proposed_where_the_headers_are_clear_and_asked_for_where_not(tmp_path, protocol, expected):
    (study,) = find_studies(save_study(tmp_path, protocol))
    proposal = propose(study)
    found = [f"{sequence}={key}" for sequence, key in proposal.chosen.items()]
    found += [f"{sequence}?{','.join(keys)}" for sequence, keys in proposal.questions.items()]
    assert sorted(found) == sorted(expected.split())
    assert all(proposal.reasons[key] for key in study.series)


def test_the_second_echo_of_a_dual_echo_series_is_the_t2(tmp_path):
    series = {"SeriesInstanceUID": "1.2.3", "SeriesNumber": 3}
    (study,) = find_studies(save_study(tmp_path, [("PD+T2", timing(3000, echo) | series) for echo in (100, 15)]))
    assert propose(study).chosen == {"t2": "3b"}
    assert study.series["3b"].acquisition.echo_ms == 100


def test_a_flat_export_becomes_patient_folders_without_names_or_birth_dates(tmp_path, capfd):
    export, out = tmp_path / "export", tmp_path / "patients"
    save_study(export, ["T1 post Quixote 17.03.1954", "FLAIR"])
    save_study(export, StudyInstanceUID="1.2.4", StudyDate="20240610", PatientName="QUIXOTE^DULCINEA^A")
    save_study(export, StudyInstanceUID="1.2.5", StudyDate="20240610", StudyTime="180000")
    save_study(export, StudyInstanceUID="1.2.6", PatientID="P/002", PatientName="Panza^Sancho")
    assert command("import", export) == 0
    assert not out.exists()
    assert command("import", export, "--out", out) == 0
    assert visits(out) == ["P001/2024-03-05", "P001/2024-06-10", "P001/2024-06-10-2", "P_002/2024-03-05"]
    for number, sequence in enumerate(["t1", "t2", "flair", "t1c"], 1):
        assert_same(read_scan(out / "P001" / "2024-06-10" / f"{sequence}.nii.gz"), noise(THICK, number))
    shown = "".join(capfd.readouterr()) + "".join(path.read_text() for path in out.rglob("*.json"))
    assert "'post' in its name" in shown
    assert not any(secret in shown.lower() for secret in ("quixote", "dulcinea", "panza", "03.1954", BIRTH_DATE))
    command("import", export, "--show-names")
    assert "Panza" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"PatientName": "Panza^Sancho"}),
        ({}, {"PatientID": "p001"}),
        ({"PatientID": "Quixote"}, {"PatientID": BIRTH_DATE + "-123"}),
        ({"PatientID": "", "PatientName": ""},) * 2,
        ({"PatientID": "Anonymous", "PatientName": "Anonymized^Patient"},) * 2,
    ],
)
def test_patients_who_cannot_be_told_to_be_one_get_separate_nameless_folders(tmp_path, first, second):
    save_study(tmp_path, ["T1 post"], **first)
    save_study(tmp_path, ["T1 post"], **second, StudyInstanceUID="1.2.4")
    patients = {study.patient.lower() for study in find_studies(tmp_path)}
    assert len(patients) == 2
    assert not any("quixote" in patient or "1954" in patient for patient in patients)


def test_an_ambiguous_study_waits_for_the_user_while_the_others_are_imported(tmp_path, capsys, monkeypatch):
    export, out = tmp_path / "export", tmp_path / "patients"
    save_study(export, ["T1", "T1"])
    save_study(export, StudyInstanceUID="1.2.4", StudyDate="20240610")
    assert command("import", export, "--out", out) == 1
    assert "--use 1:t1c=" in capsys.readouterr().err
    assert visits(out) == ["P001/2024-06-10"]

    assert command("import", export, "--out", out, "--use", "1:t1c=2", "--use", "2:flair=none") == 0
    assert_same(read_scan(out / "P001/2024-03-05/t1.nii.gz"), noise(THICK, 1))
    assert not (out / "P001/2024-06-10/flair.nii.gz").exists()

    answers = iter(["what?", "1"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    assert command("import", export, "--out", out) == 0
    assert json.loads((out / "P001/2024-03-05/dicom-source.json").read_text())["series"]["t1c"]["number"] == "1"


@pytest.mark.parametrize(
    ("protocol", "tags", "options", "cause"),
    [
        (["T2"], {}, [], "no T1 with contrast"),
        (PROTOCOL, {"StudyDate": ""}, [], "has no date"),
        (PROTOCOL, {}, ["--use", "t1c=9"], "has no series 9"),
        (PROTOCOL, {}, ["--use", "3:t1c=1"], "names no study"),
        (PROTOCOL, {}, ["--use", "t1c=1", "--use", "t1=1"], "two sequences"),
        (PROTOCOL, {}, ["--use", "date=5/3/24"], "no valid date"),
        (["T1 post"], {"PixelSpacing": None}, [], "no valid voxel spacing"),
    ],
)
def test_what_cannot_be_imported_is_explained_and_leaves_nothing(tmp_path, capsys, protocol, tags, options, cause):
    assert (
        command("import", save_study(tmp_path / "export", protocol, **tags), "--out", tmp_path / "out", *options) == 1
    )
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not (tmp_path / "out").exists()


def test_a_later_import_keeps_raters_files_and_refuses_another_person_or_foreign_scans(tmp_path, capsys):
    out = tmp_path / "patients"
    command("import", save_study(tmp_path / "a"), "--out", out)
    (out / "P001/2024-03-05").rename(out / "P001/pre")
    (out / "P001/pre/labels-anna.nii.gz").write_text("outline")
    assert command("import", tmp_path / "a", "--out", out) == 0
    assert visits(out) == ["P001/pre"]
    assert (out / "P001/pre/labels-anna.nii.gz").read_text() == "outline"

    assert command("import", save_study(tmp_path / "b", PatientName="Panza^Sancho"), "--out", out) == 1
    assert "another name or birth date" in capsys.readouterr().err
    (out / "P001/2024-06-10").mkdir()
    (out / "P001/2024-06-10/t1c.nrrd").write_text("scan")
    later = save_study(tmp_path / "c", StudyInstanceUID="1.2.4", StudyDate="20240610")
    assert command("import", later, "--out", out) == 1
    assert "already holds scans" in capsys.readouterr().err


def import_at(tmp_path, time):
    if not (export := tmp_path / time).exists():
        save_study(export, ["T1 post"], StudyInstanceUID=f"1.2.{time}", StudyTime=time)
    assert command("import", export, "--out", tmp_path / "out") == 0


def study_uids(folder):
    return [read_source(folder / visit / SOURCE_FILE).study_uid for visit in visits(folder)]


def test_studies_of_one_day_are_numbered_by_time_in_whatever_order_they_are_imported(tmp_path, capsys):
    import_at(tmp_path, "1830")
    (tmp_path / "out/P001/2024-03-05/labels-anna.nii.gz").write_text("outline of the evening")
    for time in ("1015", "140000", "1830"):
        import_at(tmp_path, time)
    assert visits(tmp_path / "out") == ["P001/2024-03-05", "P001/2024-03-05-2", "P001/2024-03-05-3"]
    assert study_uids(tmp_path / "out") == ["1.2.1015", "1.2.140000", "1.2.1830"]
    assert (tmp_path / "out/P001/2024-03-05-3/labels-anna.nii.gz").exists()
    assert "was 2024-03-05 is now 2024-03-05-2" in capsys.readouterr().out


def test_a_record_of_format_1_is_read_and_its_visit_stays_in_place_until_it_is_imported_again(tmp_path):
    import_at(tmp_path, "1830")
    record = tmp_path / "out/P001/2024-03-05" / SOURCE_FILE
    stored = json.loads(record.read_text())
    kept = {key: stored[key] for key in ("patient_check", "id_check", "study_uid", "series")}
    record.write_text(json.dumps({"format_version": 1, **kept}))
    assert find_origin(record.with_name("t1c.nii.gz")) is None
    import_at(tmp_path, "1015")
    assert study_uids(tmp_path / "out") == ["1.2.1830", "1.2.1015"]
    import_at(tmp_path, "1830")
    assert study_uids(tmp_path / "out") == ["1.2.1015", "1.2.1830"]


def test_an_imported_visit_that_is_moved_to_another_patient_is_refused(tmp_path):
    save_study(tmp_path / "export", ["T1 post"])
    save_study(tmp_path / "export", ["T1 post"], PatientID="P002", StudyInstanceUID="1.2.4", StudyDate="20240610")
    assert command("import", tmp_path / "export", "--out", tmp_path) == 0
    (tmp_path / "P002/2024-06-10").rename(tmp_path / "P001/2024-06-10")
    with pytest.raises(InputError, match=r"2024-03-05.t1c\.nii\.gz and .* belong to different patients"):
        load_patient(find_patient(tmp_path / "P001"), Settings())


def test_an_imported_scan_goes_with_dicom_files_of_its_own_patient_only(tmp_path):
    assert command("import", save_study(tmp_path / "export", ["T1 post"]), "--out", tmp_path) == 0
    scan = tmp_path / "P001/2024-03-05/t1c.nii.gz"
    check_same_patient([scan, save_study(tmp_path / "blanked", ["T2"], PatientName="", PatientBirthDate="")])
    with pytest.raises(InputError, match="different patients"):
        check_same_patient([scan, save_study(tmp_path / "other", ["T2"], PatientName="", PatientID="P002")])


def test_nameless_patients_under_one_study_uid_are_told_apart_by_birth_date(tmp_path):
    for born in (BIRTH_DATE, "19610102"):
        save_study(tmp_path, ["T1 post"], PatientID="", PatientName="", PatientBirthDate=born)
    assert len({study.patient for study in find_studies(tmp_path)}) == 2


def test_a_4d_file_is_split_into_named_scans(tmp_path):
    scans = [noise(seed=seed) for seed in range(4)]
    stacked = np.stack([scan.array for scan in scans]).T
    nibabel.save(nibabel.Nifti1Image(stacked, ras_affine(scans[0].grid)), tmp_path / "four.nii.gz")
    arguments = ["split", tmp_path / "four.nii.gz", "--out", tmp_path, "--names", "flair", "t1", "t1c"]
    assert command(*arguments) == 1
    assert command(*arguments, "t2") == 0
    assert_same(read_scan(tmp_path / "t1c.nii.gz"), scans[2])
    assert command(*arguments, "t2") == 1
