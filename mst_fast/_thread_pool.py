"""A thread pool that lasts for one call. No thread outlives the call, so nothing can hang after a fork."""

import operator
import os
import queue
import threading
from collections.abc import Callable, Iterable

MAX_THREADS = 1024
_thread_state = threading.local()  # on a worker thread, `cancelled` is its executor's event


def count(workers: int) -> int:
    """Return the thread count for `workers`: as in SciPy, -1 is every core and -2 is all but one."""
    workers = operator.index(workers)
    if workers > 0:
        return min(workers, MAX_THREADS)
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not -core_count <= workers < 0:
        raise ValueError(
            f"workers must be positive, or from -1 (all {core_count} cores) to {-core_count}; got {workers}"
        )
    return core_count + 1 + workers


def raise_if_cancelled() -> None:
    """Raise KeyboardInterrupt on a worker thread whose calling thread has been interrupted."""
    cancelled = getattr(_thread_state, "cancelled", None)
    if cancelled is not None and cancelled.is_set():
        raise KeyboardInterrupt


def run_in_order[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    on_result: Callable[[Result], object] | None = None,
    may_block: Callable[[], bool] = bool,
) -> None:
    """Call `function` on each item, on this thread and `workers - 1` others, and raise the earliest item's error.

    `on_result` receives each result as soon as it and all earlier ones are complete, even while the next item is
    awaited. With `on_result`, only a few items are prefetched, so that memory use is constant. If `may_block()` says
    that fetching the next item may block, all earlier items are finished first, so that an error does not wait for it.
    """
    if workers == 1:
        for item in items:
            result = function(item)
            if on_result:
                on_result(result)
        return
    executor = _OrderedExecutor(function, on_result, workers - 1)
    try:
        executor.submit_all(items, may_block)
        executor.shutdown()
    except BaseException:
        executor.cancelled.set()
        executor.shutdown()
        raise
    if executor.errors:
        try:
            raise executor.errors[min(executor.errors)]
        finally:
            executor.errors.clear()  # a traceback that refers to itself would keep the items alive


class _OrderedExecutor[Item, Result]:
    """Run tasks on worker threads and the calling thread, and deliver the results in submission order."""

    def __init__(
        self, function: Callable[[Item], Result], on_result: Callable[[Result], object] | None, max_workers: int
    ) -> None:
        self.function = function
        self.on_result = on_result
        self.max_workers = max_workers  # excludes the calling thread
        self.threads: list[threading.Thread] = []
        # None is the sentinel that stops a worker thread.
        self.task_queue: queue.SimpleQueue[tuple[int, Item] | None] = queue.SimpleQueue()
        self.pending_results: dict[int, Result] = {}  # complete but not yet delivered, by item index
        self.delivered_count = 0
        self.errors: dict[int, BaseException] = {}
        self.lock = threading.Lock()  # guards the three attributes above
        # Not a Condition: its methods are Python code, in which Ctrl-C can leave the lock in the wrong state.
        self.wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.cancelled = threading.Event()

    def submit_all(self, items: Iterable[Item], may_block: Callable[[], bool]) -> None:
        """Queue the items, and run tasks on the calling thread whenever the workers have a backlog."""
        submitted_count = 0
        try:
            for item in items:
                self.task_queue.put((submitted_count, item))
                submitted_count += 1
                self._start_worker()
                if self.on_result:
                    self._wait_for_results(submitted_count if may_block() else submitted_count - 3 * len(self.threads))
                if self.errors:
                    break
        except Exception as error:
            self._record_error(submitted_count, error)
        while self._run_queued_task():
            pass

    def shutdown(self) -> None:
        for _ in self.threads:
            self.task_queue.put(None)
        for thread in self.threads:
            thread.join()

    def _start_worker(self) -> None:
        if len(self.threads) < self.max_workers:
            thread = threading.Thread(target=self._run_worker)
            try:
                thread.start()
            except RuntimeError:  # the system allows no more threads; those running share the work
                self.max_workers = 0
            except BaseException:  # Ctrl-C while it was starting, so it may be running
                self.task_queue.put(None)
                raise
            else:
                self.threads.append(thread)

    def _wait_for_results(self, result_count: int) -> None:
        """Run queued tasks or wait until `result_count` results have been delivered or a task has failed."""
        while self.delivered_count < result_count and not self.errors:
            if not self._run_queued_task():
                self.wakeups.get()

    def _run_queued_task(self) -> bool:
        """Run one queued task on the calling thread, and return whether there was one."""
        try:
            task = self.task_queue.get_nowait()
        except queue.Empty:
            return False
        assert task is not None
        self._run_task(*task, exception_type=Exception)
        return True

    def _run_worker(self) -> None:
        _thread_state.cancelled = self.cancelled
        while task := self.task_queue.get():
            self._run_task(*task, exception_type=BaseException)

    def _run_task(self, index: int, item: Item, exception_type: type[BaseException]) -> None:
        """Process one item and deliver every result that is next in order. Record an `exception_type` error."""
        # Items before a failed one are always finished, so the earliest failure is never missed.
        if self.cancelled.is_set() or (self.errors and index > min(list(self.errors))):
            return
        try:
            result = self.function(item)
            if self.on_result:
                with self.lock:
                    self.pending_results[index] = result
                    while self.delivered_count in self.pending_results and not self.cancelled.is_set():
                        index = self.delivered_count
                        self.on_result(self.pending_results.pop(index))
                        self.delivered_count += 1
                    self._wake_caller()
        except exception_type as error:
            self._record_error(index, error)

    def _record_error(self, index: int, error: BaseException) -> None:
        with self.lock:
            self.errors[index] = error
            self._wake_caller()

    def _wake_caller(self) -> None:
        if self.wakeups.empty():
            self.wakeups.put(None)
