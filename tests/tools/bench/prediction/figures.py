"""Turns what the trials recorded into figures."""

import math
from collections import Counter
from dataclasses import dataclass
from statistics import fmean, median

from tools.bench.prediction.trial import Trial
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


def _waits(trial: Trial) -> dict[str, float]:
    """In ticks."""
    return {
        "Mean time in the server's input buffer": trial.server["waited"] / trial.server["applied"],
        "Mean time in the client's interpolation buffer": fmean(trial.client["waits"]),
    }


def running(trial: Trial, seconds: float) -> list[Figure]:
    inputs, delays = trial.server, trial.client["delays"]
    ticks = inputs["applied"] + inputs["repeated"] + inputs["missing"]
    return [
        Figure(f"Input delay, worst of {len(delays)} turns", max(delays), " ticks"),
        Figure(f"Corrections in {seconds:g} s of running", trial.client["corrections"]),
        Figure("Adjustments (under 1 cm) in that time", trial.client["adjustments"]),
        Figure("Inputs that reached the server in time", 100 * inputs["applied"] / ticks, "%"),
        *(Figure(name, 1000 * wait / TICK_RATE, " ms") for name, wait in _waits(trial).items()),
    ]


def clean_link(trial: Trial) -> list[Figure]:
    return [Figure(f"{name}, perfect link", wait, " ticks") for name, wait in _waits(trial).items()]


def knock_back(trial: Trial) -> list[Figure]:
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
    return [
        Figure(f"Corrections per knock-back, mean of {len(knocks)}", fmean(counts)),
        Figure("Longest time for a knock-back to settle", max(times), " ms"),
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
        Figure(f"Presses lost or doubled, of {fired:,}", wrong),
        Figure(f"Hits of {fired:,} shots at the target's centre", rates["centre"], "%"),
        Figure("Hits without lag compensation", rates["present"], "%"),
        Figure("Hits of shots 3 cm outside the target", rates["beside"], "%"),
        Figure("Error of the rewound position, 99th percentile", error, " mm"),
        Figure("Longest rewind", 1000 * age / TICK_RATE, " ms"),
    ]


def rays(trial: Trial) -> list[Figure]:
    counts = trial.server["counts"]
    costs = {method: median(ticks) for method, ticks in trial.server["costs"].items()}
    rewound_ms = 1000 * counts["rewound_ticks"] / counts["rays"] / TICK_RATE
    if counts["agreed"] < 0.99 * counts["rays"] or rewound_ms <= 0:
        raise BenchError(f"the rays cannot be compared: {counts}")
    hits = counts["hits"] / counts["rays"]
    return [
        Figure(f"`intersect_ray` among 64 x 16 shapes, {hits:.0%} hit", costs["engine"], " µs"),
        Figure(f"`raycast_past`, rewound by {rewound_ms:.0f} ms", costs["past"], " µs"),
        Figure("`raycast_past`, not rewound", costs["present"], " µs"),
    ]
