"""Checks what the clients drew, and what they ended up with, against the server."""

import math
from typing import Any

from tools.bench.run import Json

POSITION_TOLERANCE = 0.02  # metres
ROTATION_TOLERANCE = 1.0  # degrees
#: To which a replica rounds a rotation, in degrees.
ROTATION_PRECISION = 0.1

Vector = list[float]
#: Each picture is a tick, and every entity's position and quaternion.
Film = list[list[Any]]


def _nearer(quaternion: Vector, to: Vector) -> Vector:
    """Of the two quaternions for one rotation, the one on the side of `to`."""
    sign = math.copysign(1, sum(a * b for a, b in zip(quaternion, to, strict=True)))
    return [sign * part for part in quaternion]


def _degrees_between(a: Vector, b: Vector) -> float:
    return math.degrees(4 * math.asin(min(math.dist(a, _nearer(b, a)) / 2, 1)))


def _blend(start: Vector, end: Vector, weight: float) -> Vector:
    return [a + (b - a) * weight for a, b in zip(start, end, strict=True)]


def compare(server: Json, clients: list[Json], radius: float) -> Json:
    """Checks each client's copy of the entities relevant to it against the server's."""
    truth = server["entities"]
    position = rotation = 0.0
    relevant = missing = wrong_health = 0
    for number, client in enumerate(clients):
        centre = truth[str(number % len(truth))][0]
        for index, (at, quaternion, health) in truth.items():
            if radius and math.dist(at, centre) > radius - POSITION_TOLERANCE:
                continue
            relevant += 1
            if (copy := client["entities"].get(index)) is None:
                missing += 1
                continue
            position = max(position, math.dist(at, copy[0]))
            rotation = max(rotation, _degrees_between(quaternion, copy[1]))
            wrong_health += health != copy[2]
    close = position <= POSITION_TOLERANCE and rotation <= ROTATION_TOLERANCE
    return {
        "correct": close and not missing and not wrong_health,
        "max_position_error": position,
        "max_rotation_error_deg": rotation,
        "missing": missing,
        "wrong_health": wrong_health,
        "relevant_per_client": relevant / len(clients),
        "held_per_client": sum(len(client["entities"]) for client in clients) / len(clients),
    }


def compare_films(server: Film, client: Film, precision: float) -> Json:
    """Checks each pose that a client drew against the line between the server's two around it."""
    truth = {round(tick): poses for tick, poses in server}
    position = rotation = 0.0
    frames = 0
    for time, poses in client:
        tick, weight = math.floor(time), time % 1
        if tick not in truth or tick + 1 not in truth:
            continue
        frames += 1
        for (at, quaternion), start, end in zip(poses, truth[tick], truth[tick + 1], strict=True):
            position = max(position, math.dist(at, _blend(start[0], end[0], weight)))
            turned = _blend(start[1], _nearer(end[1], start[1]), weight)
            length = math.hypot(*turned)
            rotation = max(rotation, _degrees_between(quaternion, [c / length for c in turned]))
    # A client has two frames for each tick, and leaves out those whose snapshot was late.
    return {
        "correct": frames > len(truth) and position <= precision and rotation <= ROTATION_PRECISION,
        "drawn_position_error_mm": 1e3 * position,
        "drawn_rotation_error_deg": rotation,
        "frames_checked": frames,
    }
