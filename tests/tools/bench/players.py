"""Measures one client's traffic in small games of predicted players, at rest and in motion."""

import sys
from pathlib import Path

from tools.bench import coins, markdown
from tools.bench.links import Link

LINK = Link(rtt_ms=80)
#: The stock game and the fully ported one.
SIDES = (coins.STEPS[0], coins.STEPS[-1])
#: Whether the players stand still, and the number of slimes.
DUETS = ((True, 0), (False, 0), (False, 4), (False, 10))


def cells(found: dict[str, float]) -> list[str]:
    return [f"{found[way]:,.0f}" for way in ("down", "up")] + [f"{both_ways(found):,.0f}"]


def both_ways(found: dict[str, float]) -> float:
    return found["down"] + found["up"]


def title(is_still: bool) -> str:
    return "Standing" if is_still else "Moving"


def report(scratch: Path, seconds: int) -> str:
    trials: list[dict[str, object]] = [
        {"addon": True, "clients": 4, "is_still": is_still} for is_still in (True, False)
    ]
    found = coins.measure_all(scratch / "3d", "coins/players.tscn", LINK, seconds, trials)
    rows = [
        [title(is_still), *cells(it)] for is_still, it in zip((True, False), found, strict=True)
    ]
    runners = markdown.table([["Four players in 3D", "Down", "Up", "Both"], *rows])

    trials = [
        {"folder": folder, "addon": addon, "clients": 1, "is_still": is_still, "slimes": slimes}
        for is_still, slimes in DUETS
        for _, folder, addon in SIDES
    ]
    found = coins.measure_all(scratch / "2d", "coins/measure.tscn", LINK, seconds, trials)
    rows = [
        [f"{title(is_still)}, {slimes} slimes", *cells(ours), f"{both_ways(stock):,.0f}"]
        for (is_still, slimes), stock, ours in zip(DUETS, found[::2], found[1::2], strict=True)
    ]
    duets = markdown.table([["Two players in 2D", "Down", "Up", "Both", "Stock, both"], *rows])
    return f"Bytes a second for each client.\n\n{runners}\n\n{duets}"


if __name__ == "__main__":
    sys.exit(coins.main("players", __doc__, report))
