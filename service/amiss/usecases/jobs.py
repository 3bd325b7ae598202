"""Fits and clusterings wait in a bounded queue, then run apart: while the caller waits, or as a job."""

import logging
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import orjson

from amiss.errors import Busy, Refusal, Unavailable, Unusable
from amiss.settings import Limits
from amiss.store.jobs import JobStore
from amiss.usecases.isolation import Calculation, Died, OutOfTime, Progress, run_apart
from amiss.usecases.replies import Document

_REPORT_SECONDS = 0.25

log = logging.getLogger(__name__)


class Task(NamedTuple):
    kind: str
    calculate: Calculation
    """Pure; runs in another process."""
    finish: Callable[[bytes], bytes] = bytes
    """Takes the calculation's JSON, stores what is to be stored, and gives the reply."""


class FitQueue:
    """One worker's queue. `ended` hears the kind and the outcome of each task."""

    def __init__(
        self,
        store: JobStore,
        limits: Limits,
        ended: Callable[[str, str], None],
        problem: Callable[[Exception], Document],
    ) -> None:
        self._store, self._limits, self._ended, self._problem = store, limits, ended, problem
        self._places = threading.Semaphore(limits.running_fits + limits.waiting_fits)
        self._runners = threading.Semaphore(limits.running_fits)
        self._jobs: set[threading.Thread] = set()

    def run(self, task: Task) -> bytes:
        self._take_a_place()
        return self._run(task, "fit_seconds", lambda progress: None)

    def start_job(self, task: Task) -> Document:
        job = {"id": secrets.token_hex(16), "kind": task.kind, "state": "running"}
        self._take_a_place()
        try:
            self._store.report_progress(job["id"], 0.0)
            self._store.write(job["id"], job, runs_for=2 * self._limits.job_seconds)
        except Unavailable:
            self._places.release()
            raise
        thread = threading.Thread(target=self._run_job, args=(job, task), daemon=True)
        self._jobs.add(thread)
        thread.start()
        return self.report(job["id"])

    def report(self, job_id: str) -> Document:
        job, progress = self._store.read(job_id)
        if job["state"] == "running" and progress is None:
            lost = Unavailable("the worker that ran this job stopped, or lost Redis; send the request again")
            job |= {"state": "failed", "error": self._problem(lost)}
        if "result" in job:
            job["result"] = orjson.Fragment(job["result"])
        return {"progress": progress or 0.0, "result": None, "error": None} | job

    def wait_for_jobs(self) -> None:
        while self._jobs:
            self._jobs.pop().join()

    def _take_a_place(self) -> None:
        if not self._places.acquire(blocking=False):
            raise Busy(f"more fits are waiting than {self._limits.named('waiting_fits')}; try again shortly")

    def _run(self, task: Task, limit: str, progress: Progress) -> bytes:
        seconds, outcome = getattr(self._limits, limit), "failed"
        try:
            if not self._runners.acquire(timeout=seconds):
                raise Busy(f"the {task.kind} waited for longer than {self._limits.named(limit)}; try again later")
            try:
                result = run_apart(task.calculate, seconds, progress)
            finally:
                self._runners.release()
            reply, outcome = task.finish(result), "done"
            return reply
        except OutOfTime:
            outcome = "out_of_time"
            as_job = ", or allow it longer as a job, with the header Prefer: respond-async" * (limit == "fit_seconds")
            raise Unusable(
                f"the {task.kind} took more time, in seconds, than {self._limits.named(limit)}, and was stopped; "
                f"send fewer records{as_job}"
            ) from None
        except Died as error:
            raise Unavailable(f"the {task.kind} did not finish: {error}; try again, or with fewer records") from None
        finally:
            self._places.release()
            self._ended(task.kind, outcome)

    def _run_job(self, job: Document, task: Task) -> None:
        progress, over = [0.0], threading.Event()

        def keep_reporting() -> None:
            while not over.wait(_REPORT_SECONDS):
                with suppress(Unavailable):
                    self._store.report_progress(job["id"], min(progress[0], 0.99))

        threading.Thread(target=keep_reporting, daemon=True).start()
        try:
            result = self._run(task, "job_seconds", lambda share: progress.__setitem__(0, share))
            end = {"state": "done", "progress": 1.0, "result": result.decode()}
        except Exception as error:
            if not isinstance(error, Refusal):
                log.exception("A job failed")
            end = {"state": "failed", "progress": progress[0], "error": self._problem(error)}
        with suppress(Unavailable):
            self._store.write(job["id"], job | end)
        over.set()
        self._jobs.discard(threading.current_thread())
