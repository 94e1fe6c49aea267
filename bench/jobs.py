"""Runs jobs on all cores. One that fails is reported, and loses nothing of the others."""

import os
import signal
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import TypeVar

from lwcgen.dsl.errors import LwcgenError

Value = TypeVar("Value")
Progress = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Failure:
    name: str
    error: str
    status: int


def run_jobs(
    jobs: Mapping[str, Callable[[], Value]], say: Progress, workers: int | None = None
) -> tuple[dict[str, Value], list[Failure]]:
    """The results by name and the failures, both in the order of `jobs`, which must pickle."""
    outcomes: dict[str, Value | Failure] = {}

    def finish(name: str, outcome: Value | Failure) -> None:
        outcomes[name] = outcome
        verdict = " failed" if isinstance(outcome, Failure) else ""
        say(f"[{len(outcomes)}/{len(jobs)}] {name}{verdict}")

    workers = min(workers or os.cpu_count() or 1, len(jobs))
    if workers <= 1:
        for name, job in jobs.items():
            finish(name, _attempt(name, job))
    else:
        _run_in_pool(jobs, workers, finish)
        # A worker that dies takes its pool with it, so what is left runs in a pool each.
        for name in [name for name in jobs if name not in outcomes]:
            _run_in_pool({name: jobs[name]}, 1, finish)
            if name not in outcomes:
                finish(name, Failure(name, "its process was killed", LwcgenError.exit_status))
    ordered = [(name, outcomes[name]) for name in jobs]
    results = {name: outcome for name, outcome in ordered if not isinstance(outcome, Failure)}
    return results, [outcome for _, outcome in ordered if isinstance(outcome, Failure)]


def exit_status(failures: list[Failure]) -> int:
    """Wrong code (1) matters more than wrong usage (2), and that more than a missing tool (3)."""
    return min((failure.status for failure in failures), default=0)


def _run_in_pool(
    jobs: Mapping[str, Callable[[], Value]],
    workers: int,
    finish: Callable[[str, Value | Failure], None],
) -> None:
    # Forking would copy the locks of the thread that draws the progress line.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), initializer=_end_with_parent)
    try:
        names = {pool.submit(_attempt, name, job): name for name, job in jobs.items()}
        for future in as_completed(names):
            if not isinstance(future.exception(), BrokenProcessPool):
                finish(names[future], future.result())
    finally:
        pool.shutdown(cancel_futures=True)


def _end_with_parent() -> None:
    """Ctrl-C ends a worker without a traceback, and no worker outlives the run."""

    def wait() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=wait, daemon=True).start()


def _attempt(name: str, job: Callable[[], Value]) -> Value | Failure:
    try:
        return job()
    except LwcgenError as error:
        return Failure(name, str(error), error.exit_status)
    except OSError as error:
        return Failure(name, str(error), LwcgenError.exit_status)
    except Exception as error:
        if os.environ.get("LWCGEN_TRACEBACK"):
            raise
        message = f"internal error: {type(error).__name__}: {error}"
        return Failure(name, message, LwcgenError.exit_status)
