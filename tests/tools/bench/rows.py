"""The workloads, and what each is compared with."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Workload:
    """The parameters of a run; tests/bench/harness/main.gd reads them by name."""

    scenario: str = "swarm"
    motion: str = "wander"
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
    options: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    title: str
    workload: Workload
    #: The stock adapter that suits the workload best.
    stock: str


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
        Workload(entities=3000, moving=0.1, warmup=6),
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
}
