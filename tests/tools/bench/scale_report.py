"""Shows the two runs of the scale benchmark as a Markdown table."""

from tools.bench import markdown
from tools.bench.report import number
from tools.bench.run import Json

FIGURES = {
    "clients": "Clients",
    "objects_per_tick": "Moving objects",
    "updates_per_tick": "Object updates sent per tick",
    "tick_rate": "Ticks per second",
    "net_cpu_ms_per_tick": "Server CPU, ms per tick",
    "net_cpu_percent_of_tick": "Server CPU, % of the tick",
    "net_cpu_ns_per_item": "Server CPU, ns per object or update",
    "peak_megabytes": "Peak memory, MB",
}


def table(tenth: Json, full: Json) -> str:
    rows = [["Figure", "A tenth", "Full size"]]
    for key, label in FIGURES.items():
        rows.append([label, number(tenth[key]), number(full[key])])
    rows.append(["Correct", *("yes" if run["correct"] else "NO" for run in (tenth, full))])
    return markdown.table(rows)
