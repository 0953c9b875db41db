"""Shows the results as a Markdown table."""

from dataclasses import dataclass

from tools.bench import markdown
from tools.bench.rows import Row
from tools.bench.run import Json

#: The figures of which less is better, and so have a ratio.
COSTS = {
    "sender_cpu_us_per_call": "Sender CPU, µs a call",
    "receiver_cpu_us_per_call": "Receiver CPU, µs a call",
    "down_packets_per_call": "Datagrams a call",
    "down_bytes_per_call": "Bytes a call",
    "net_cpu_ms_per_tick": "Net CPU, ms a tick",
    "steady_cpu_ms_per_tick": "The same, script timed",
    "down_bytes_per_client_tick": "Bytes a client a tick",
    "up_bytes_per_client_s": "Bytes up, a client a second",
    "client_cpu_ms_per_s": "Client CPU, ms a second",
}
CONTEXT = {"updates_per_entity_s": "Updates an object a second", "tick_rate": "Ticks a second"}
HEADING = ["Workload", "Figure", "Stock", "Tandem", "Ratio", "Goal"]
WIDTHS = [42, 27, 7, 7, 7, 11]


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
            goal = ""
            if ratio and (wanted := result.row.goals.get(figure)):
                goal = f"{wanted:g}x, {'met' if ratio >= wanted else 'MISSED'}"
            rows.append([label, *values, f"{number(ratio)}x" if ratio else "", goal])
    verdicts = [("yes" if side["correct"] else "NO") if side else "" for side in sides]
    rows.append(["Correct", *verdicts, "", ""])
    titled = (["" if i else result.row.title, *row] for i, row in enumerate(rows))
    return "\n".join(markdown.row(cells, WIDTHS) for cells in titled)
