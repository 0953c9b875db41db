"""Turns the counters of a run into figures."""

import math
import os

from tools.bench import checks
from tools.bench.rows import Workload
from tools.bench.run import Json, Run


def of_run(workload: Workload, run: Run) -> Json:
    if workload.scenario == "swarm":
        figures = _swarm_figures(workload, run)
    elif workload.is_steady:
        figures = _message_figures(workload, run)
    else:
        figures = _arrival_figures(workload, run)
    disconnects = sum(peer["disconnects"] for peer in run.peers)
    return figures | {
        "correct": figures["correct"] and not disconnects,
        "disconnects": disconnects,
        "socket_drops": run.socket_drops,
        "errors": run.errors,
        "load_average": os.getloadavg()[0],
    }


def _swarm_figures(workload: Workload, run: Run) -> Json:
    server, clients = run.server, workload.clients
    down = server["down_bytes"] / clients / server["ticks"]
    figures = {
        "net_cpu_ms_per_tick": 1e3 * server["cpu"] / server["ticks"],
        "down_bytes_per_client_tick": down,
        "down_packets_per_client_s": server["down_packets"] / clients / server["wall"],
        "up_bytes_per_client_s": server["up_bytes"] / clients / server["wall"],
        "client_cpu_ms_per_s": 1e3 * run.clients["cpu"] / run.clients["wall"] / clients,
        "moves_per_entity_s": run.clients["moves"] / (run.clients["entity_seconds"] or math.inf),
        "tick_rate": server["ticks"] / server["wall"],
    } | checks.compare(run.peers[0], run.peers[1:], workload.radius)
    if workload.moving == 1 and not workload.radius:
        figures["down_bytes_per_update"] = down / workload.entities
    # Stock nodes show no particular tick, so they are not filmed.
    if run.peers[0]["film"]:
        precision = float(workload.options["precision"])
        drawn = checks.compare_films(run.peers[0]["film"], run.peers[1]["film"], precision)
        figures |= drawn | {"correct": figures["correct"] and drawn["correct"]}
    return figures


def _message_figures(workload: Workload, run: Run) -> Json:
    deliveries = run.server["sent"] * workload.clients
    received = run.clients["received"] or math.nan
    sent = run.peers[0]["sent"]
    return {
        "sender_cpu_us_per_call": 1e6 * run.server["cpu"] / run.server["sent"],
        "receiver_cpu_us_per_call": 1e6 * run.clients["cpu"] / received,
        "down_bytes_per_call": run.server["down_bytes"] / deliveries,
        "down_packets_per_call": run.server["down_packets"] / deliveries,
        "tick_rate": run.server["ticks"] / run.server["wall"],
        "correct": all(p["received"] == sent and not p["out_of_order"] for p in run.peers[1:]),
    }


def _arrival_figures(workload: Workload, run: Run) -> Json:
    copies = workload.entities * workload.clients
    return {
        "server_cpu_us_per_object": 1e6 * run.server["cpu"] / workload.entities,
        "client_cpu_us_per_object": 1e6 * run.clients["cpu"] / copies,
        "down_bytes_per_object": run.server["down_bytes"] / copies,
        "seconds_to_arrive": run.clients["wall"],
    } | checks.compare(run.peers[0], run.peers[1:], workload.radius)
