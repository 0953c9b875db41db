"""The workloads, and what each is compared with."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Workload:
    """The parameters of a run; tests/bench/harness/main.gd reads them by name."""

    #: "swarm", "rpc" and "bytes" go on for `seconds`; "spawn" and "join" until all have arrived.
    scenario: str = "swarm"
    motion: str = "wander"
    flat: bool = False
    entities: int = 300
    clients: int = 16
    moving: float = 1.0
    side: float = 400.0
    radius: float = 0.0
    calls: int = 200
    #: Connects through `session.host()` and `join()`, and so with encryption.
    room: bool = False
    rtt_ms: float = 0.0
    loss: float = 0.0
    rate: int = 30
    seed: int = 1
    warmup: float = 2.0
    seconds: float = 10.0
    settle: float = 2.0
    #: How many runs each side has, of which the median counts.
    rounds: int = 1
    options: dict[str, str] = field(default_factory=dict)

    @property
    def is_steady(self) -> bool:
        return self.scenario not in ("spawn", "join")


@dataclass(frozen=True)
class Row:
    title: str
    workload: Workload
    #: The stock adapter that suits the workload best.
    stock: str


def _arrival(scenario: str, title: str, entities: int, rounds: int) -> Row:
    still = Workload(motion="rest", moving=0, clients=1, warmup=0.3, settle=0.3, rounds=rounds)
    workload = replace(still, scenario=scenario, entities=entities)
    return Row(f"{title} {entities:,} objects, 1 client", workload, "stock_on_change")


ROWS = {
    "rpc": Row(
        "200 reliable RPCs per tick, 1 client",
        Workload(scenario="rpc", clients=1),
        "stock",
    ),
    "bytes": Row(
        "200 reliable send_bytes per tick, 1 client",
        Workload(scenario="bytes", clients=1),
        "stock",
    ),
    "moving": Row(
        "300 moving, 16 clients",
        Workload(),
        "stock",
    ),
    "idle": Row(
        "3,000 with 10% moving, 16 clients",
        Workload(entities=3000, moving=0.1, warmup=4),
        "stock_on_change",
    ),
    "radius": Row(
        "2,000 moving, 32 clients, radius 50",
        Workload(entities=2000, clients=32, radius=50, options={"visibility_period": "10"}),
        "stock_radius",
    ),
    "lossy": Row(
        "300 moving, 16 clients, 150 ms and 2% loss",
        Workload(rtt_ms=150, loss=0.02, warmup=4, settle=3),
        "stock",
    ),
    "bodies": Row("300 colliding rigid bodies, 16 clients", Workload(motion="tumble"), "stock"),
    "rest": Row("300 at rest, 16 clients", Workload(motion="rest", moving=0), "stock_on_change"),
    "drift": Row(
        "250 drifting bodies at 1 cm, 4 clients, 50 ms",
        Workload(
            motion="drift",
            entities=250,
            clients=4,
            rtt_ms=50,
            options={"precision": "0.01", "marker": "on"},
        ),
        "stock",
    ),
    "flat": Row("300 moving in 2D, 16 clients", Workload(flat=True), "stock"),
    "eight": Row("8 moving, 4 clients", Workload(entities=8, clients=4), "stock"),
    "thirty": Row("30 moving, 4 clients", Workload(entities=30, clients=4), "stock"),
    "thousand": Row("1,000 moving, 4 clients", Workload(entities=1000, clients=4), "stock"),
    "spawn-500": _arrival("spawn", "Spawning", 500, rounds=5),
    "spawn-50000": _arrival("spawn", "Spawning", 50_000, rounds=1),
    "join-500": _arrival("join", "Joining", 500, rounds=5),
    "join-50000": _arrival("join", "Joining", 50_000, rounds=1),
}
