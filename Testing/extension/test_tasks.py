import sys

import pytest

from extension import worker_jobs
from GBMCommonLib.scene.tasks import Tasks
from GBMCommonLib.scene.worker import Kept
from host import failures


@pytest.fixture
def tasks():
    tasks = Tasks(lambda: None)
    yield tasks
    tasks.close()


def result_of(desktop, tasks, function, *arguments):
    results = []
    tasks.start(function, *arguments, on_done=results.append)
    desktop.wait_until(lambda: not tasks.busy)
    return results[0] if results else None


def test_a_kept_argument_is_built_once_until_another_takes_its_place(desktop, tasks):
    first, second = Kept(list), Kept(list)
    calls = [result_of(desktop, tasks, worker_jobs.count_calls, kept) for kept in (first, first, second, first)]

    assert [len(made) for made in calls] == [1, 2, 1, 1]


def test_a_new_task_replaces_the_running_one_in_the_same_worker(desktop, tasks, tmp_path):
    worker = result_of(desktop, tasks, worker_jobs.count_calls, [])
    tasks.start(worker_jobs.run_forever, tmp_path, on_done=pytest.fail)
    desktop.wait_until(lambda: (tasks.fraction, tasks.step) == (0.5, "Halfway"))

    assert result_of(desktop, tasks, worker_jobs.count_calls, []) == worker


def test_cancel_returns_at_once_and_the_task_cleans_up(desktop, tasks, tmp_path):
    tasks.start(worker_jobs.run_forever, tmp_path, on_done=pytest.fail)
    desktop.wait_until(lambda: tasks.step)
    tasks.cancel()

    assert not tasks.busy
    desktop.wait_until(lambda: not list(tmp_path.iterdir()))
    assert result_of(desktop, tasks, worker_jobs.count_calls, [])


@pytest.mark.parametrize(
    ("function", "words", "logged"),
    [
        (worker_jobs.refuse, "upside down", ""),
        (worker_jobs.fail, "Error Log", "our fault"),
        (worker_jobs.crash, "computation stopped", ""),
    ],
)
def test_a_failure_becomes_one_sentence_and_the_next_task_runs(desktop, tasks, function, words, logged):
    assert result_of(desktop, tasks, function) is None
    assert words in tasks.error
    log = "".join(failures.take())
    assert logged in log if logged else not log

    assert result_of(desktop, tasks, worker_jobs.count_calls, [])
    assert not tasks.error


@pytest.mark.skipif(sys.platform == "win32", reason="the launcher is a shell script")
def test_the_worker_runs_behind_a_launcher_and_without_slicers_itk_plugin(desktop, tasks, tmp_path, monkeypatch):
    # As PythonSlicer does, it sets variables, hands its pipes to a child and waits for it.
    launcher = tmp_path / "Python Slicer"
    launcher.write_text(f'#!/bin/sh\nITK_AUTOLOAD_PATH=plugins "{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    assert result_of(desktop, tasks, worker_jobs.read_variable, "ITK_AUTOLOAD_PATH") == "unset"

    tasks.start(worker_jobs.run_forever, tmp_path, on_done=pytest.fail)
    desktop.wait_until(lambda: tasks.step == "Halfway")
    tasks.cancel()
    desktop.wait_until(lambda: list(tmp_path.iterdir()) == [launcher])
