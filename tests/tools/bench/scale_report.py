"""Shows the two runs of the scale benchmark as a Markdown table, with the full size's goals."""

from tools.bench import markdown
from tools.bench.report import number
from tools.bench.run import Json

FIGURES = {
    "clients": "Clients",
    "objects_per_tick": "Objects captured a tick",
    "updates_per_tick": "Updates sent a tick",
    "tick_rate": "Ticks a second",
    "net_cpu_ms_per_tick": "Net CPU, ms a tick",
    "net_cpu_percent_of_tick": "Net CPU, % of the tick",
    "net_cpu_ns_per_item": "Net CPU, ns an object or update",
    "peak_megabytes": "Peak memory, MB",
}
#: The window's ends fall between ticks, so a server that keeps up can read slightly low.
RATE_TOLERANCE = 0.99
PERCENT_OF_TICK = 50
MEGABYTES = 300
#: How much dearer an object or update may be at full size, for the cost still to follow them.
GROWTH = 1.5


def table(tenth: Json, full: Json, rate: int) -> str:
    goals = {
        "tick_rate": (str(rate), full["tick_rate"] >= rate * RATE_TOLERANCE),
        "net_cpu_percent_of_tick": (
            f"under {PERCENT_OF_TICK}",
            full["net_cpu_percent_of_tick"] < PERCENT_OF_TICK,
        ),
        "net_cpu_ns_per_item": (
            f"at most {GROWTH:g}x the tenth's",
            full["net_cpu_ns_per_item"] <= GROWTH * tenth["net_cpu_ns_per_item"],
        ),
        "peak_megabytes": (f"under {MEGABYTES}", full["peak_megabytes"] < MEGABYTES),
    }
    verdicts = {key: f"{goal}, {'met' if met else 'MISSED'}" for key, (goal, met) in goals.items()}
    rows = [["Figure", "A tenth", "Full size", "Goal"]]
    for key, label in FIGURES.items():
        rows.append([label, number(tenth[key]), number(full[key]), verdicts.get(key, "")])
    rows.append(["Correct", *("yes" if run["correct"] else "NO" for run in (tenth, full)), ""])
    return markdown.table(rows)
