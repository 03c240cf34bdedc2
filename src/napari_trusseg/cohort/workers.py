"""Doing many tasks, on threads or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from napari_trusseg.cohort.tasks import Outcome, Task
from napari_trusseg.errors import TrussegError


def run_tasks(tasks: Sequence[Task], jobs: int, scheduler: str | None) -> Iterator[Outcome]:
    """Yield each outcome as it comes. Closing the iterator cancels the rest."""
    with _executor(jobs, scheduler) as executor:
        futures = {executor.submit(task): task for task in tasks}
        try:
            for future in as_completed(futures):
                if error := future.exception():  # whose words may quote a DICOM header
                    task = futures[future]
                    kind = type(error).__name__
                    yield task.failure(f"{task.source.path}: Its worker failed with {kind}.")
                else:
                    yield future.result()
        finally:
            for future in futures:
                future.cancel()


@contextmanager
def _executor(jobs: int, scheduler: str | None) -> Iterator[Executor]:
    if scheduler is None:
        with ThreadPoolExecutor(jobs) as threads:
            yield threads
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=10, set_as_default=False)
    except ImportError as error:
        raise TrussegError(
            "--scheduler needs Dask: install the package's cluster extra."
        ) from error
    except (OSError, ValueError) as error:
        raise TrussegError(f"No Dask scheduler answers at {scheduler}.") from error
    with client:
        yield client.get_executor(pure=False)
