"""Turns what the trials recorded into figures, each beside its goal."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean, median

from tools.bench.prediction.trial import Link, Trial
from tools.bench.run import BenchError

TICK_RATE = 60
#: A knock-back has settled when the player is drawn this close to its place, in metres.
SETTLED = 0.001


@dataclass
class Figure:
    measure: str
    value: float
    #: Follows the value.
    unit: str = ""
    goal: str = ""
    met: bool | None = None


def _at_most(measure: str, value: float, limit: float, unit: str = "") -> Figure:
    return Figure(
        measure, value, unit, f"at most {limit:g}{unit}" if limit else "0", value <= limit
    )


def _at_least(measure: str, value: float, limit: float, unit: str) -> Figure:
    return Figure(measure, value, unit, f"at least {limit:g}{unit}", value >= limit)


def _waits(trial: Trial) -> dict[str, float]:
    """In ticks."""
    return {
        "Mean wait of an input on the server": trial.server["waited"] / trial.server["applied"],
        "Mean wait of a snapshot before it is drawn": fmean(trial.client["waits"]),
    }


def running(trial: Trial, seconds: float) -> list[Figure]:
    inputs, delays = trial.server, trial.client["delays"]
    ticks = inputs["applied"] + inputs["repeated"] + inputs["missing"]
    return [
        _at_most(f"Ticks from input to movement, worst of {len(delays)} turns", max(delays), 0),
        _at_most(f"Corrections in {seconds:g} s of running", trial.client["corrections"], 0),
        Figure("Adjustments (under 1 cm) in that time", trial.client["adjustments"]),
        _at_least("Inputs applied in their own tick", 100 * inputs["applied"] / ticks, 99.9, "%"),
        *(
            _at_most(name, 1000 * wait / TICK_RATE, 80, " ms")
            for name, wait in _waits(trial).items()
        ),
    ]


def clean_link(trial: Trial) -> list[Figure]:
    waits = _waits(trial).items()
    return [_at_most(f"{name}, clean link", wait, 2, " ticks") for name, wait in waits]


def knock_back(trial: Trial, link: Link) -> list[Figure]:
    knocks, frames = trial.server["knocks"], trial.client["frames"]
    ends = [knock["time"] for knock in knocks[1:]] + [math.inf]
    counts, times = [], []
    for knock, end in zip(knocks, ends, strict=True):
        seen = [frame for frame in frames if knock["time"] <= frame["time"] < end]
        if not seen:
            raise BenchError("the client drew no frame after a knock-back")
        counts.append(seen[-1]["corrections"] - seen[0]["corrections"])
        settled = math.inf
        for frame in reversed(seen):
            if abs(frame["z"] - knock["z"]) > SETTLED:
                break
            settled = frame["time"]
        times.append(1000 * (settled - knock["time"]))
    each = f"Corrections for a knock-back, mean of {len(knocks)}"
    return [
        Figure(each, fmean(counts), "", "1 each", set(counts) == {1}),
        _at_most("From a knock-back until settled, worst", max(times), link.rtt_ms + 150, " ms"),
    ]


def shooting(trial: Trial) -> list[Figure]:
    fired, arrived = int(trial.client["fired"]), trial.server["shots"]
    copies = Counter(shot["serial"] for shot in arrived)
    wrong = sum(copies[serial] != 1 for serial in range(fired))
    shots = {shot["serial"]: shot for shot in reversed(arrived)}.values()
    rates = {
        kind: 100 * sum(shot[kind] for shot in shots) / fired
        for kind in ("centre", "beside", "present")
    }
    errors = sorted(1000 * shot["error"] for shot in shots) or [math.inf]
    error = errors[math.ceil(0.99 * len(errors)) - 1]
    age = max((shot["age"] for shot in shots), default=0)
    return [
        _at_most(f"Presses lost or doubled, of {fired:,}", wrong, 0),
        _at_least(f"Hits of {fired:,} shots at the drawn centre", rates["centre"], 99.9, "%"),
        Figure("The same without rewinding", rates["present"], "%"),
        _at_most("Hits when aimed 3 cm outside the drawn edge", rates["beside"], 0.1, "%"),
        Figure("Drawn to rewound pose, 99th percentile", error, " mm", "under 5 mm", error < 5),
        Figure("Furthest that a shot had to be rewound", 1000 * age / TICK_RATE, " ms"),
    ]


def rays(trial: Trial) -> list[Figure]:
    counts = trial.server["counts"]
    costs = {method: median(ticks) for method, ticks in trial.server["costs"].items()}
    rewound_ms = 1000 * counts["rewound_ticks"] / counts["rays"] / TICK_RATE
    if counts["agreed"] < 0.99 * counts["rays"] or rewound_ms <= 0:
        raise BenchError(f"the rays cannot be compared: {counts}")
    hits = counts["hits"] / counts["rays"]
    figures = [
        Figure(f"`intersect_ray` among 64 x 16 shapes, {hits:.0%} hit", costs["engine"], " µs")
    ]
    for method, when in {"past": f"{rewound_ms:.0f} ms back", "present": "present"}.items():
        cost = costs[method]
        goal = f"at most {2 * costs['engine']:.2f} µs"
        figures.append(
            Figure(f"`raycast_past`, {when}", cost, " µs", goal, cost <= 2 * costs["engine"])
        )
    return figures
