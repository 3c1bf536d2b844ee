import json
import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import psutil
import pytest

from followup.builders import a_folder, read_csv
from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.cli import main
from GBMLongitudinalLib.cohort import fingerprints, job, workers
from GBMLongitudinalLib.cohort.patients import patient_folders
from GBMLongitudinalLib.cohort.run import run_cohort
from GBMLongitudinalLib.followup.criteria import RANO_2, Criteria
from GBMLongitudinalLib.followup.folder import find_patient
from GBMLongitudinalLib.followup.loading import Settings

NATIVE = Settings("native")
TABLES = ("volumes.csv", "disagreement.csv", "response.csv", "lesions.csv")


def tables(folder):
    return [(folder / name).read_bytes() for name in TABLES]


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def started(stack, *arguments):
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *map(str, arguments)]))
    stack.callback(process.kill)
    return process


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trial ü")
    for number in range(1, 7):
        a_folder(folder / f"P #{number}", {"pre": 12, "post": 6, "month-3": 3 + number})
    (folder / "protocol").mkdir()
    (folder / "events.csv").write_text("patient,timepoint,event,value\nP #1,month-3,clinical,worse\n")
    return folder


@pytest.fixture(scope="module")
def local_run(cohort, tmp_path_factory):
    out = tmp_path_factory.mktemp("local")
    assert main(["cohort", str(cohort), "--out", str(out), "--labels", "native", "--jobs", "2"]) == 0
    return out


def test_a_cohort_has_combined_tables_and_a_page_that_links_to_each_report(local_run):
    assert len(read_csv(local_run / "volumes.csv")) == 6 * 3 * 2
    assert {row["transitions"] for row in read_csv(local_run / "disagreement.csv")} == {"12"}
    own = read_csv(local_run / "patients" / "P #1" / "response.csv")
    assert own == read_csv(local_run / "response.csv")[:6]
    assert "clinically worse" in own[-1]["reasons"]
    page = (local_run / "report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ('href="patients/P%20%236/report.html"', "need review", "Dice coefficients"))


def test_a_broken_patient_stops_no_other_and_loses_its_old_report(cohort, local_run, tmp_path, capsys):
    folder, out = (shutil.copytree(source, tmp_path / source.name) for source in (cohort, local_run))
    (folder / "P #2" / "post" / "labels-Ben.nii.gz").write_bytes(b"damaged")
    assert main(["cohort", str(folder), "--out", str(out), "--labels", "native"]) == 1
    printed = capsys.readouterr()
    assert "[6/6]" in printed.out
    assert all(part in printed.err for part in ("P #2 was not measured", "labels-Ben.nii.gz"))
    assert read_csv(out / "volumes.csv") == [
        row for row in read_csv(local_run / "volumes.csv") if row["patient"] != "P #2"
    ]
    assert not (out / "patients" / "P #2" / "report.html").exists()


@pytest.fixture
def finished_job(tmp_path):
    folder = a_folder(tmp_path / "P1", {"pre": 9, "post": 5})
    done = job.Job(folder, tmp_path / "out", NATIVE, RANO_2, None, fingerprints.code_digest())
    assert job.run_job(done).visits_reused == 0
    return done


def test_a_finished_patient_is_not_opened_again(finished_job, monkeypatch):
    monkeypatch.delattr(job, "load_patient")
    assert job.run_job(finished_job).visits_reused == 2


def test_only_the_changed_visit_is_redone_even_if_its_file_kept_its_time(finished_job):
    path = finished_job.folder / "post" / "labels-Ben.nii.gz"
    stamp = path.stat()
    shutil.copyfile(finished_job.folder / "pre" / "labels-Ben.nii.gz", path)
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    outcome = job.run_job(finished_job)
    before, after = (visit.volume_ml("Ben", "cet") for visit in outcome.patient.visits)
    assert (outcome.visits_reused, after) == (1, before)


def test_other_settings_or_events_are_never_served_from_the_old_results(finished_job):
    response = finished_job.report_folder / "response.csv"
    assert job.run_job(replace(finished_job, criteria=Criteria(basis="diameters"))).visits_reused == 2
    assert "mm²" in read_csv(response)[-1]["reasons"]
    (finished_job.folder / "events.csv").write_text("patient,timepoint,event\nP1,post,baseline\n")
    assert job.run_job(finished_job).visits_reused == 2
    assert "chosen in the events" in read_csv(response)[-1]["reasons"]
    assert job.run_job(replace(finished_job, settings=Settings("brats2024"))).visits_reused == 0


def test_another_model_or_other_code_makes_a_visit_stale(tmp_path, monkeypatch):
    (tmp_path / "pre").mkdir()
    (tmp_path / "pre" / "t1c.nii").touch()
    (visit,), digests = find_patient(tmp_path).visits, set()
    for model, code in ("aa", "ba", "bb", "aa"):
        monkeypatch.setattr(fingerprints, "model_versions", lambda *_, model=model: {"network.onnx": model})
        monkeypatch.setattr(fingerprints, "code_digest", lambda code=code: code)
        digests.add(fingerprints.visit_digest(visit, NATIVE))
    assert len(digests) == 3


def test_a_lost_report_is_rebuilt_from_the_visits_and_a_damaged_visit_is_redone(finished_job):
    page = finished_job.report_folder / "report.html"
    original = page.read_bytes()
    page.unlink()
    next(finished_job.report_folder.glob(".checkpoints/*.npz")).write_bytes(b"PK\3\4 cut short")
    assert job.run_job(finished_job).visits_reused == 1
    assert page.read_bytes() == original


def test_a_worker_with_other_code_refuses_the_job(finished_job):
    assert "another version" in job.run_job(replace(finished_job, code="other")).failure


def test_a_cohort_in_which_everyone_fails_still_says_why(finished_job, tmp_path, capsys):
    assert main(["cohort", str(tmp_path), "--out", str(tmp_path / "out")]) == 1
    assert "name its label convention" in capsys.readouterr().err
    assert "name its label convention" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_one_patients_folder_is_not_taken_for_a_cohort(cohort, tmp_path):
    with pytest.raises(InputError, match="visits of one patient"):
        patient_folders(cohort / "P #1", tmp_path)


def test_a_killed_run_leaves_no_worker_behind_and_resumes(cohort, local_run, tmp_path):
    with ExitStack() as stack:
        run = started(stack, "GBMLongitudinalLib.cli", "cohort", cohort, "--out", tmp_path, "--labels", "native")
        wait_until(lambda: list(tmp_path.glob("patients/*/.checkpoints/*.npz")))
        children = psutil.Process(run.pid).children()
    wait_until(lambda: not any(map(is_alive, children)))
    finished = len(list(tmp_path.glob("patients/*/.checkpoints/*.npz")))
    assert sum(outcome.visits_reused for outcome in run_cohort(cohort, tmp_path, NATIVE, jobs=1)) == finished
    assert tables(tmp_path) == tables(local_run)
    assert not list(tmp_path.rglob(".partial-*"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Fatal:
    """Ends the process that unpacks it, as running out of memory would."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_process_that_dies_costs_only_its_own_patient(finished_job):
    died, lived = workers.on_processes([replace(finished_job, criteria=Fatal()), finished_job], 1)
    assert "died" in died.failure
    assert lived.patient.name == "P1"


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(cohort, local_run, tmp_path):
    from distributed import Client

    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    contact = tmp_path / "scheduler.json"
    with ExitStack() as stack:
        runner = stack.enter_context(ThreadPoolExecutor(1))
        started(stack, "dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        options = (*loopback, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path)
        victim, _ = (
            started(stack, "dask", "worker", address, *options, "--name", name) for name in ("victim", "other")
        )
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, 180)
        (busy,) = (at for at, worker in client.scheduler_info()["workers"].items() if worker["name"] == "victim")

        run = runner.submit(run_cohort, cohort, tmp_path / "out", NATIVE, scheduler=address)
        wait_until(lambda: client.processing()[busy])
        victim.kill()
        assert [outcome.failure for outcome in run.result(180)] == [""] * 6
    assert tables(tmp_path / "out") == tables(local_run)


def test_a_scheduler_that_does_not_answer_is_named(finished_job, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 1)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1"):
            list(workers.on_cluster([finished_job], f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"))
