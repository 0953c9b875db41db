"""The rows of `ci/bench features`. Their trials are in tests/bench/features/trials."""

import dataclasses

Options = dict[str, str | int | bool]


@dataclasses.dataclass(frozen=True)
class Row:
    #: What its figures are for.
    title: str
    trial: str
    #: The variables of the trial.
    options: Options
    has_stock: bool = True


def calls(title: str, count: int = 200, **options: str | bool) -> Row:
    return Row(title, "calls", {"count": count, "ticks": min(300, 20_000 // count), **options})


def container(title: str, kind: str, count: int, has_stock: bool = True, **options: bool) -> Row:
    sizes: Options = {"kind": kind, "count": count, "ticks": 60}
    return Row(title.format(count), "containers", {**sizes, **options}, has_stock)


def sized(name: str, row: Row, *counts: int) -> dict[str, Row]:
    """The row at each of these sizes."""
    return {
        f"{name}-{count}": dataclasses.replace(
            row, title=row.title.format(count), options={**row.options, "count": count}
        )
        for count in counts
    }


def spawning(action: str, title: str, has_stock: bool = True) -> dict[str, Row]:
    row = Row(title, "spawning", {"action": action, "ticks": 10}, has_stock)
    return sized(action, row, 500, 5000)


def freeing(name: str, title: str, *counts: int, **options: bool) -> dict[str, Row]:
    return sized(name, Row(title, "freeing", {**options}, not options), *counts)


def pawns(action: str, title: str, *counts: int) -> dict[str, Row]:
    return sized(action, Row(title, "pawns", {"action": action, "ticks": 240}), *counts)


AT_REST = {"is_changing": False, "is_hashed": True}
REWOUND: Options = {"ticks": 30, "is_rewound": True}

ROWS: dict[str, Row] = {
    "rpc": calls("An RPC on a plain node"),
    "rpc-beside": calls("The same, in a game with replicas", has_bystander=True),
    "rpc-replicated": calls("An RPC on a replicated node", is_replicated=True),
    "rpc-up": calls("The same from the client", 15, is_replicated=True, is_from_client=True),
    "bytes": calls("`send_bytes`", way="bytes"),
    "named": calls("A named call", way="named"),
    "dictionary": container("A tick that changes one of {:,} entries", "dictionary", 2000),
    "records": container("The same in an array of {:,} dictionaries", "records", 1000),
    "array": container("A removal and an insertion among {:,} integers", "array", 5000),
    "packed": container("One of {:,} packed vectors", "packed", 10_000),
    "tiles": container("One of {:,} tiles erased, and one set", "tiles", 4000),
    "still": container("{:,} entries at rest, beside `hash()`", "dictionary", 20_000, **AT_REST),
    "still-records": container("{:,} dictionaries at rest, likewise", "records", 5000, **AT_REST),
    "still-array": container("{:,} integers at rest, likewise", "array", 50_000, **AT_REST),
    "announced": container(
        "{:,} announced entries at rest", "dictionary", 20_000, False, is_announced=True, **AT_REST
    ),
    **spawning("spawn", "Spawning one of {:,}"),
    **spawning("despawn", "Despawning one of {:,}"),
    **spawning("churn", "Replacing one of {:,}"),
    **spawning("refer", "Spawning one of {:,} that an array lists"),
    **spawning("reparent", "Reparenting one of {:,}", has_stock=False),
    **spawning("hand_over", "Handing over one of {:,}", has_stock=False),
    **freeing("free", "Freeing one of {:,} level nodes", 2500, 25_000),
    **freeing("free-nested", "One of {:,} in a replicated level", 2500, 25_000, is_nested=True),
    **freeing("free-pawns", "One of {:,} with hitbox and input", 1000, 10_000, has_parts=True),
    **sized("scene", Row("A change of scene, for one of {:,} nodes", "scenes", {}), 500, 5000),
    **pawns("input", "A tick's input for one of {:,} pawns", 1, 16),
    **pawns("events", "An event of one of {:,} pawns", 4, 100),
    **sized("rays", Row("A ray among {:,} hitboxes", "rays", {"ticks": 30}), 16, 2000),
    **sized("rewound", Row("A rewound ray among {:,}", "rays", REWOUND), 16, 2000),
    **sized("data", Row("One of {:,} changes of player data", "rooms", {"ticks": 120}), 4, 100),
}
