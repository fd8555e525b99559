"""A peer's side of the talk with `contestants.Peer`: a line of JSON for each request, and one for each answer."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

IDLE_SECONDS, MOST_IDLE_CHECKS = 0.01, 100


def milliseconds(work: Callable[[], object], runs: int, seconds: float = 0) -> list[float]:
    """The times of at least `runs` calls, over at least `seconds`."""
    times: list[float] = []
    last = time.perf_counter()
    end = last + seconds
    while len(times) < runs or last < end:
        work()
        now = time.perf_counter()
        times.append((now - last) * 1000)
        last = now
    return times


def wait_until_idle() -> None:
    """Thread pools spin for a while after their work, and would take a core from the next in turn."""
    for _ in range(MOST_IDLE_CHECKS):
        used = time.process_time()
        time.sleep(IDLE_SECONDS)
        if time.process_time() - used < IDLE_SECONDS / 10:
            return


class Channel:
    def __init__(self) -> None:
        # Whatever the libraries print must not pass for an answer.
        self._answers = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def serve(self, greeting: object, answer: Callable[..., Any]) -> None:
        """Each request holds the keyword arguments of `answer`."""
        self._send(greeting)
        for line in sys.stdin:
            self._send(answer(**json.loads(line)))

    def _send(self, message: object) -> None:
        wait_until_idle()
        print(json.dumps(message), file=self._answers, flush=True)
