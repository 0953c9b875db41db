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
    "down_bytes_per_client_tick": "Bytes per client per tick",
    "down_bytes_per_update": "Bytes per object and update",
    "up_bytes_per_client_s": "Upload per client, bytes/s",
    "client_cpu_ms_per_s": "Client CPU, ms per second",
    "server_cpu_us_per_object": "Server CPU, µs per object",
    "client_cpu_us_per_object": "Client CPU, µs per object",
    "down_bytes_per_object": "Bytes per object",
    "seconds_to_arrive": "Seconds until all are there",
}
CONTEXT = {
    "moves_per_entity_s": "Moves drawn per object per second",
    "drawn_position_error_mm": "Largest error while moving, mm",
    "drawn_rotation_error_deg": "Largest error while moving, degrees",
    "tick_rate": "Ticks per second",
}
WIDTHS = [45, 36, 7, 7, 7]


@dataclass
class Result:
    row: Row
    #: Empty for a side that was not run.
    stock: Json
    tandem: Json

    def ratio(self, figure: str) -> float | None:
        """Stock's cost over Tandem's."""
        stock, tandem = self.stock.get(figure, 0), self.tandem.get(figure, 0)
        return float(stock / tandem) if stock > 0 and tandem > 0 else None


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def heading(other: str) -> str:
    return markdown.heading(["Workload", "Figure", other, "Tandem", "Ratio"], WIDTHS)


def lines(result: Result) -> str:
    sides = (result.stock, result.tandem)
    rows = []
    for figure, label in (COSTS | CONTEXT).items():
        if any(figure in side for side in sides):
            values = [number(side[figure]) if figure in side else "" for side in sides]
            ratio = result.ratio(figure) if figure in COSTS else None
            rows.append([label, *values, f"{number(ratio)}x" if ratio else ""])
    verdicts = [("yes" if side["correct"] else "NO") if side else "" for side in sides]
    rows.append(["Correct", *verdicts, ""])
    titled = (["" if i else result.row.title, *row] for i, row in enumerate(rows))
    return "\n".join(markdown.row(cells, WIDTHS) for cells in titled)
