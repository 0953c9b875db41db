"""Shows the results as a Markdown table."""

from dataclasses import dataclass

from tools.bench import markdown
from tools.bench.rows import Row
from tools.bench.run import Json

#: The figures of which less is better, and so have a ratio.
COSTS = {
    "sender_cpu_us_per_call": "Sender CPU, µs per call",
    "receiver_cpu_us_per_call": "Receiver CPU, µs per call",
    "down_packets_per_call": "Packets per call",
    "down_bytes_per_call": "Bytes per call",
    "net_cpu_ms_per_tick": "Server CPU, ms per tick",
    "steady_cpu_ms_per_tick": "Server CPU without the game's script",
    "down_bytes_per_client_tick": "Bytes per client per tick",
    "up_bytes_per_client_s": "Upload per client, bytes/s",
    "client_cpu_ms_per_s": "Client CPU, ms per second",
}
CONTEXT = {"updates_per_entity_s": "Updates per object per second", "tick_rate": "Ticks per second"}
HEADING = ["Workload", "Figure", "Stock", "Tandem", "Ratio"]
WIDTHS = [42, 36, 7, 7, 7]


@dataclass
class Result:
    row: Row
    #: Empty for a side that was not run.
    stock: Json
    tandem: Json

    def ratio(self, figure: str) -> float | None:
        """Stock's cost over Tandem's; none where either is lost in the noise of the floor."""
        stock, tandem = self.stock.get(figure, 0), self.tandem.get(figure, 0)
        return float(stock / tandem) if stock > 0 and tandem > 0 else None


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def heading() -> str:
    return markdown.heading(HEADING, WIDTHS)


def lines(result: Result) -> str:
    sides = (result.stock, result.tandem)
    rows = []
    for figure, label in (COSTS | CONTEXT).items():
        if any(figure in side for side in sides):
            values = [number(side[figure]) if side else "" for side in sides]
            ratio = result.ratio(figure) if figure in COSTS else None
            rows.append([label, *values, f"{number(ratio)}x" if ratio else ""])
    verdicts = [("yes" if side["correct"] else "NO") if side else "" for side in sides]
    rows.append(["Correct", *verdicts, ""])
    titled = (["" if i else result.row.title, *row] for i, row in enumerate(rows))
    return "\n".join(markdown.row(cells, WIDTHS) for cells in titled)
