"""Where jobs run. Both ways yield each outcome as it arrives, and survive the death of a worker."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection

from GBMCommonLib.errors import InputError
from GBMLongitudinalLib.cohort.job import Job, Outcome, run_job

_CONNECT_SECONDS = 15
_FIRST_WORKER_SECONDS = 600
"""A batch system may take a while to start one."""
_DIED = "The process that measured it died, most likely for lack of memory; run again with fewer jobs at once."


def on_processes(jobs: Sequence[Job], count: int) -> Generator[Outcome, None, None]:
    """Each process is a pool of its own, so that one which dies takes only its own patient with it."""
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    waiting, idle = list(reversed(jobs)), list[ProcessPoolExecutor]()
    running: dict[Future[Outcome], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < count:
                pool = idle.pop() if idle else ProcessPoolExecutor(1, context, _end_with_parent, (lifeline,))
                with suppress(BrokenProcessPool):  # It died between two jobs, so this one goes to a new pool.
                    running[pool.submit(run_job, waiting[-1])] = waiting[-1], pool
                    waiting.pop()
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, pool = running.pop(future)
                try:
                    outcome = future.result()
                    idle.append(pool)
                except BrokenProcessPool:
                    outcome = Outcome(job.folder.name, failure=_DIED)
                    pool.shutdown()
                yield outcome
    finally:
        for pool in idle:
            pool.shutdown()
        our_end.close()
        for _, pool in running.values():
            pool.shutdown()
        lifeline.close()


def _end_with_parent(lifeline: Connection) -> None:
    """The pipe closes when the parent stops or is killed. No worker may go on writing after that."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def on_cluster(jobs: Sequence[Job], address: str) -> Generator[Outcome, None, None]:
    """Dask hands a lost worker's patient to another. Only paths, settings and numbers cross the network."""
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}; start one, or check the address.") from error
    with client:
        try:
            client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The scheduler at {address} has no workers; start some with 'dask worker'.") from error
        names = {client.submit(run_job, job, pure=False): job.folder.name for job in jobs}
        for future in as_completed(list(names), loop=client.loop):
            name = names.pop(future)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome(name, failure=_DIED)
            except Exception as error:  # A job raises nothing itself, so this is the cluster's doing.
                raise InputError(
                    f"The cluster at {address} failed on {name} ({type(error).__name__}); check that it is running "
                    "and that its workers have GBMVolumetry, then run the same command to resume."
                ) from error
            future.release()
            yield outcome
