"""Runs the sides of a comparison so that they meet the same machine."""

import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from tools.bench.run import Json

#: Makes a run and returns its figures. It opens its window once its argument returns true.
Side = Callable[[Callable[[], bool]], Json]


def together(sides: Sequence[Side]) -> list[Json]:
    """Measures all in the same seconds, since a virtual machine's speed changes by the minute."""
    waiting = set(range(len(sides)))

    def play(number: int) -> Json:
        def is_ready() -> bool:
            waiting.discard(number)
            return not waiting

        try:
            return sides[number](is_ready)
        finally:
            waiting.discard(number)

    with ThreadPoolExecutor(len(sides)) as pool:
        return list(pool.map(play, range(len(sides))))


def in_turns(sides: Sequence[Side], rounds: int) -> list[Json]:
    """For runs that need the whole machine. Gives each side's medians."""
    runs = [[side(lambda: True) for side in sides] for _ in range(rounds)]
    return [_median(own) for own in zip(*runs, strict=True)]


def _median(runs: Sequence[Json]) -> Json:
    """A run that went wrong is given as it is."""
    for run in runs:
        if run["errors"] or not run["correct"]:
            return run
    numbers = [key for key, value in runs[0].items() if isinstance(value, float)]
    return runs[0] | {key: statistics.median(run[key] for run in runs) for key in numbers}
