"""Divides a time budget among the stages of a run, reproducibly."""

import time
from collections.abc import Callable, Mapping

from reasoner.runtime.distributed import broadcast_object


class Budget:
    """`seconds` for the whole run from `start_time`, a `time.monotonic` value. None means no limit.

    `step_counts` records the steps of each stage. Passed as `step_limits`, they replace the clock, and so reproduce
    the run on any machine.
    """

    def __init__(
        self,
        seconds: float | None = None,
        step_limits: Mapping[str, int] | None = None,
        start_time: float | None = None,
    ) -> None:
        self.seconds = seconds
        self.step_limits = dict(step_limits or {})
        self.step_counts: dict[str, int] = {}
        self._start_time = time.monotonic() if start_time is None else start_time

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_time

    def restore_state(self, stage: str, step_count: int, elapsed_seconds: float) -> None:
        """Set a stage's step count and the clock to those of an interrupted run."""
        self.step_counts[stage], self._start_time = step_count, time.monotonic() - elapsed_seconds

    def create_step_counter(self, stage: str, budget_fraction: float) -> Callable[[], bool]:
        """Return a function to call after each step of `stage`, which returns whether another step may follow.

        The stage ends when `budget_fraction` of the run's budget has elapsed.
        """

        def count_step() -> bool:
            self.step_counts[stage] = self.step_counts.get(stage, 0) + 1
            if stage in self.step_limits:
                return self.step_counts[stage] < self.step_limits[stage]
            return self.seconds is None or broadcast_object(self.elapsed_seconds < budget_fraction * self.seconds)

        return count_step
