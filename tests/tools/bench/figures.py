"""Turns the counters of a run into figures, and checks what the clients ended up with."""

import math
import os
from dataclasses import replace
from pathlib import Path

from tools.bench.rows import Workload
from tools.bench.run import Gains, Json, Run, measure

FLOOR_SECONDS = 3.0
POSITION_TOLERANCE = 0.02  # metres
ROTATION_TOLERANCE = 1.0  # degrees


def benchmark(program: Path, adapter: str, workload: Workload) -> Json:
    """Runs `adapter`, just after a floor run without networking whose cost is subtracted."""
    idle = replace(workload, calls=0, settle=0)
    # The cost of physics depends on the moment, so its floor covers the same ticks.
    if workload.motion != "tumble":
        idle = replace(idle, warmup=0.5, seconds=min(workload.seconds, FLOOR_SECONDS))
    swarm = workload.scenario == "swarm"
    floor = measure(program, "none" if swarm else adapter, idle)
    run = measure(program, adapter, workload)
    figures = (_swarm_figures if swarm else _message_figures)(workload, run, floor)
    disconnects = sum(peer["disconnects"] for peer in run.peers)
    return figures | {
        "correct": figures["correct"] and not disconnects,
        "tick_rate": run.server["ticks"] / run.server["wall"],
        "disconnects": disconnects,
        "socket_drops": run.socket_drops,
        "errors": run.errors,
        "load_average": os.getloadavg()[0],
    }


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
            chord = min(math.dist(quaternion, [s * c for c in copy[1]]) for s in (1, -1))
            rotation = max(rotation, math.degrees(4 * math.asin(min(chord / 2, 1))))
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


def _swarm_figures(workload: Workload, run: Run, floor: Run) -> Json:
    server, clients = run.server, workload.clients
    cpu, floor_cpu = (1e3 * r.server["cpu"] / r.server["ticks"] for r in (run, floor))
    script, floor_script = (1e3 * r.server["script"] / r.server["ticks"] for r in (run, floor))
    return {
        "server_cpu_ms_per_tick": cpu,
        "steady_cpu_ms_per_tick": (cpu - script) - (floor_cpu - floor_script),
        "net_cpu_ms_per_tick": cpu - floor_cpu,
        "down_bytes_per_client_tick": server["down_bytes"] / clients / server["ticks"],
        "down_packets_per_client_s": server["down_packets"] / clients / server["wall"],
        "up_bytes_per_client_s": server["up_bytes"] / clients / server["wall"],
        "client_cpu_ms_per_s": 1e3 * run.clients["cpu"] / run.clients["wall"] / clients,
        "updates_per_entity_s": run.clients["updates"]
        / (run.clients["entity_seconds"] or math.inf),
    } | compare(run.peers[0], run.peers[1:], workload.radius)


def _message_figures(workload: Workload, run: Run, floor: Run) -> Json:
    def net(busy: Gains, idle: Gains, key: str) -> float:
        return busy[key] - idle[key] * busy["ticks"] / idle["ticks"]

    deliveries = run.server["sent"] * workload.clients
    received = run.clients["received"] or math.nan
    sent = run.peers[0]["sent"]
    return {
        "sender_cpu_us_per_call": 1e6 * net(run.server, floor.server, "cpu") / run.server["sent"],
        "receiver_cpu_us_per_call": 1e6 * net(run.clients, floor.clients, "cpu") / received,
        "down_bytes_per_call": net(run.server, floor.server, "down_bytes") / deliveries,
        "down_packets_per_call": net(run.server, floor.server, "down_packets") / deliveries,
        "correct": all(p["received"] == sent and not p["out_of_order"] for p in run.peers[1:]),
    }
