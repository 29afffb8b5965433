"""Share replicates among workers, and outlive those that die."""

import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, as_completed
from functools import lru_cache
from typing import Any

import cloudpickle
import loky

from urnest.lab.replicate import Plan, Record

Key = tuple[int, int]  # a size, and a replicate's number
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def carry_out(
    plan: Plan, keys: list[Key], keep: Callable[[Record], None], executor: Any, workers: int | None
) -> None:
    """Pass each replicate to ``keep`` as it ends."""
    workers = workers or loky.cpu_count()
    if executor is None and workers == 1:
        for key in keys:
            keep(plan.run(*key))
        return
    if executor is not None:
        executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
        if keys := _attempt(plan, keys, keep, executor):
            message = f"The executor broke, so the last {len(keys):,} replicates run on this machine's cores."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
    suspect = False
    while keys:
        pool = loky.ProcessPoolExecutor(min(workers, len(keys)), env=_ONE_THREAD)
        try:
            # After a death the oldest replicate runs alone, which shows whether it is the cause.
            if suspect and _attempt(plan, keys[:1], keep, pool):
                keep(plan.heading(*keys[0]) | {"failure": "Its worker died, perhaps for lack of memory."})
                keys, suspect = keys[1:], False
            else:
                keys, suspect = _attempt(plan, keys[suspect:], keep, pool), True
        finally:
            pool.shutdown(kill_workers=True)


def _attempt(plan: Plan, keys: list[Key], keep: Callable[[Record], None], executor: Executor) -> list[Key]:
    """Run replicates until the executor breaks, and return those that are left."""
    # As bytes, a plan that holds lambdas can reach any executor.
    packed, futures, left = cloudpickle.dumps(plan), {}, dict.fromkeys(keys)
    try:
        try:
            for key in keys:
                futures[executor.submit(_run, packed, *key)] = key
        except BrokenExecutor:
            pass
        for future in as_completed(futures):
            key, error = futures[future], future.exception()
            if not isinstance(error, BrokenExecutor):
                keep(plan.heading(*key) | {"failure": repr(error)} if error else future.result())
                del left[key]
    finally:
        for future in futures:
            future.cancel()
    return list(left)


def _run(packed: bytes, size: int, number: int) -> Record:
    return _unpacked(packed).run(size, number)


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Plan:
    """One copy for each worker, so that a user's own model compiles there once."""
    return cloudpickle.loads(packed)
