"""The rows of the table: the trial that each needs, and how its figures follow from that."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from tools.bench.prediction.figures import TICK_RATE, Figure
from tools.bench.prediction.trial import Trial
from tools.bench.run import BenchError, Json

#: In metres: an error that counts as gone.
SETTLED = 0.05
REPLAYED_TICKS = 12


def _errors(trial: Trial, client: Json) -> dict[int, float]:
    """By tick: how far the client first had its pawn from where the server then had it."""
    seat = str(client["seat"])
    ours, theirs = client["paths"][seat], trial.server["paths"][seat]
    return {int(tick): math.dist(ours[tick], theirs[tick]) for tick in ours if tick in theirs}


def _seated(trial: Trial, seat: int) -> Json:
    return next(client for client in trial.clients if client["seat"] == seat)


def _percentile(values: list[float], share: float) -> float:
    if not values:
        raise BenchError("a trial measured nothing; give it more --seconds")
    return sorted(values)[min(int(share * len(values)), len(values) - 1)]


def _corrections(doing: str) -> Callable[[Trial, float], list[Figure]]:
    def figures(trial: Trial, seconds: float) -> list[Figure]:
        rate = _seated(trial, 0)["corrections"] * 60 / seconds
        return [Figure(f"Corrections a minute, {doing}", rate)]

    return figures


def _response(trial: Trial, _seconds: float) -> list[Figure]:
    return [
        Figure(f"From a key to a {body}'s response, median", median(delays), " ticks")
        for seat, body in enumerate(["car", "ball"])
        if (delays := _seated(trial, seat)["delays"])
    ]


def _download(trial: Trial, seconds: float, doing: str) -> Figure:
    rate = _seated(trial, 0)["received"] / seconds / 1000
    return Figure(f"A client's download, {doing}", rate, " kB/s")


def _crate(trial: Trial, seconds: float) -> list[Figure]:
    speed = Figure("The crate's mean speed", trial.server["pushed"] / seconds, " m/s")
    download = _download(trial, seconds, "pushing a crate")
    return [*_corrections("pushing a crate")(trial, seconds), speed, download]


def _cars(trial: Trial, seconds: float) -> list[Figure]:
    errors = [error for client in trial.clients for error in _errors(trial, client).values()]
    name = "Error of one's own car among four that collide"
    return [
        Figure(f"{name}, median", 100 * _percentile(errors, 0.5), " cm"),
        Figure(f"{name}, 99th percentile", 100 * _percentile(errors, 0.99), " cm"),
        Figure("Their collisions a minute", trial.server.get("collisions", 0) * 60 / seconds),
        _download(trial, seconds, "among four cars"),
    ]


def _impulse(trial: Trial, _seconds: float) -> list[Figure]:
    errors, shoves = _errors(trial, trial.client), trial.server["shoves"]
    times = []
    for start, end in pairwise(shoves):
        if min(errors) <= start and end <= max(errors):
            wrong = [tick for tick in range(start, end) if errors.get(tick, 0) > SETTLED]
            times.append(1000 * (max(wrong, default=start) + 1 - start) / TICK_RATE)
    name = "After an impulse that only the server knew of, until under 5 cm"
    return [
        Figure(f"{name}, median", _percentile(times, 0.5), " ms"),
        Figure(f"{name}, longest", _percentile(times, 1), " ms"),
    ]


def _passenger(trial: Trial, _seconds: float) -> list[Figure]:
    seated, places = _seated(trial, 0), trial.server["paths"]["0"]
    errors = _errors(trial, seated)
    fast = [tick for tick in trial.server.get("fast", []) if tick in errors]
    if any(math.hypot(*places[str(tick)]) > 3 for tick in fast):
        raise BenchError("the passenger fell off the car")
    error = _percentile([errors[tick] for tick in fast], 0.99)
    name = "A passenger on a car at 20 m/s, against the server's place on it, 99th percentile"
    return [Figure(name, 100 * error, " cm")]


def _carry(trial: Trial, _seconds: float) -> list[Figure]:
    gap = max(peer["gap"] for peer in [trial.server, *trial.clients])
    jumps, name = _seated(trial, 0).get("jumps", []), "Its jump when thrown, for the thrower"
    return [
        Figure("A carried item's distance from the hand, on every peer", 1000 * gap, " mm"),
        Figure(f"{name}, median", 100 * _percentile(jumps, 0.5), " cm"),
        Figure(f"{name}, longest", 100 * _percentile(jumps, 1), " cm"),
    ]


def _replay(trial: Trial, _seconds: float) -> list[Figure]:
    steps = trial.client["steps"]
    usual = _percentile([spent for ticks, spent in steps if ticks == 0], 0.5)
    costs = [(spent - usual) * REPLAYED_TICKS / ticks for ticks, spent in steps if ticks > 0]
    name = "A replay of 12 ticks with 20 bodies awake, among 1,000 at rest"
    return [Figure(name, _percentile(costs, 0.5) / 1000, " ms")]


@dataclass(frozen=True)
class Row:
    figures: Callable[[Trial, float], list[Figure]]
    clients: int = 1
    #: If set, it is timed, and so runs alone and for this many seconds.
    timed_seconds: float = 0.0


#: By the name of its script in tests/bench/physics/trials.
ROWS = {
    "response": Row(_response, clients=2),
    "running": Row(_corrections("running and jumping alone")),
    "driving": Row(_corrections("driving alone over ramps")),
    "crate": Row(_crate),
    "friend": Row(_corrections("following a friend who walks straight"), clients=2),
    "cars": Row(_cars, clients=4),
    "impulse": Row(_impulse),
    "carry": Row(_carry, clients=2),
    "passenger": Row(_passenger, clients=2),
    "replay": Row(_replay, timed_seconds=5.0),
}
