"""Draws the replication results as an SVG bar chart, each pair scaled to its longer bar."""

from xml.sax.saxutils import escape

from tools.bench.report import COSTS, Result, number

FIGURES = ["down_bytes_per_client_tick", "net_cpu_ms_per_tick", "client_cpu_ms_per_s"]
COLOURS = {"Stock Godot": "#9aa3ad", "Tandem": "#1f77c9"}
LABELS, PANEL, BAR, ROW, TOP = 290, 220, 150, 48, 40


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(text)}</text>'


def _bar(x: float, y: float, length: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="15" fill="{colour}"/>'


def draw(results: list[Result]) -> str:
    shown = [r for r in results if FIGURES[0] in r.stock and FIGURES[0] in r.tandem]
    width, height = LABELS + PANEL * len(FIGURES), TOP + ROW * len(shown) + 30
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for column, figure in enumerate(FIGURES):
        x = LABELS + column * PANEL
        parts.append(_text(x, 24, COSTS[figure], 'font-weight="bold"'))
        for line, result in enumerate(shown):
            values = [result.stock[figure], result.tandem[figure]]
            for side, colour in enumerate(COLOURS.values()):
                y = TOP + line * ROW + side * 17
                length = max(1.0, BAR * values[side] / max(*values, 1e-9))
                parts.append(_bar(x, y, length, colour))
                parts.append(_text(x + length + 5, y + 12, number(values[side])))
    for line, result in enumerate(shown):
        parts.append(
            _text(LABELS - 12, TOP + line * ROW + 20, result.row.title, 'text-anchor="end"')
        )
    for side, (name, colour) in enumerate(COLOURS.items()):
        x = LABELS + side * 120
        parts += [_bar(x, height - 26, 15, colour), _text(x + 20, height - 14, name)]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"'
            ' font-family="sans-serif" font-size="12" fill="#222">',
            *parts,
            "</svg>\n",
        ]
    )
