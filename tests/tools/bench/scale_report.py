"""Shows the runs of the scale benchmark as a Markdown table."""

from tools.bench import markdown
from tools.bench.report import number
from tools.bench.run import Json

FIGURES = {
    "clients": "Clients",
    "objects_per_tick": "Moving objects",
    "updates_per_tick": "Object updates sent per tick",
    "tick_rate": "Ticks per second",
    "net_cpu_ms_per_tick": "Server CPU, ms per tick",
    "main_cpu_ms_per_tick": "Of that, on the main thread",
    "main_wall_ms_per_tick": "The same, with its waiting",
    "net_cpu_ns_per_item": "Server CPU, ns per object or update",
    "peak_megabytes": "Peak memory, MB",
}


def table(runs: dict[str, Json]) -> str:
    rows = [["Figure", *runs]]
    for key, label in FIGURES.items():
        rows.append([label, *(number(run[key]) for run in runs.values())])
    rows.append(["Correct", *("yes" if run["correct"] else "NO" for run in runs.values())])
    return markdown.table(rows)
