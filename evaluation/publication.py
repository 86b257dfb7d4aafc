"""An evaluation's results as a table, plots and a gallery."""

import html
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from analysis import Method
from evaluation.results import Curve, Result

Results = Mapping[tuple[str, Method], Sequence[Result]]
"""By set name and method."""

_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em; color: #1c2430 }
table { border-collapse: collapse } td, th { border-bottom: 1px solid #ccd; padding: .3em 1em; text-align: left }
figure { display: inline-block; margin: .3em } figure img { width: 380px }
"""
_LEGEND = "Green: agreed. Cyan: labelled. Magenta: found. Each picture opens at full size."


def publish(results: Results, methods: Sequence[Method], out: Path) -> str:
    """Write report.md and report.html with its pictures, and return the Markdown."""
    (out / "pictures").mkdir(parents=True, exist_ok=True)
    by_measure: dict[tuple[str, str], dict[Method, Result]] = defaultdict(dict)
    for (name, method), measured in results.items():
        for result in measured:
            by_measure[name, result.measure][method] = result
    header = ["Set", "Measure (95% interval)", *methods]
    rows = [
        [*key, *(str(found[method].estimate) if method in found else "" for method in methods)]
        for key, found in by_measure.items()
    ]

    files = (f"pictures/{number:04}" for number in count())
    plots, gallery = [], []
    for (name, measure), found in by_measure.items():
        title = f"{name}: {measure}"
        if curves := {method: result.curve for method, result in found.items() if result.curve}:
            plot_curves(title, curves, out / (file := f"{next(files)}.png"))
            plots.append(f'<img src="{file}" alt="{html.escape(title)}" width="480">')
        for method, result in found.items():
            gallery += [f"<h3>{html.escape(title)}, {method}</h3>"] * bool(result.worst)
            for exhibit in result.worst:
                cv2.imwrite(str(out / (file := f"{next(files)}.jpg")), exhibit.picture[..., ::-1])
                caption = f"<figcaption>{html.escape(exhibit.caption)}</figcaption>"
                gallery.append(f'<figure><a href="{file}"><img src="{file}" alt=""></a>{caption}</figure>')

    table = "".join(
        "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>\n"
        for tag, row in [("th", header), *(("td", row) for row in rows)]
    )
    page = (
        f'<!doctype html><meta charset="utf-8"><title>Retinode evaluation</title><style>{_STYLE}</style>'
        f"<h1>Retinode evaluation</h1><table>{table}</table><h2>Curves</h2>{''.join(plots)}"
        f"<h2>Worst cases</h2><p>{_LEGEND}</p>{''.join(gallery)}"
    )
    lines = [header, ["---"] * len(header), *rows]
    markdown = "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
    (out / "report.html").write_text(page, encoding="utf-8")
    (out / "report.md").write_text(markdown, encoding="utf-8")
    return markdown


def plot_curves(title: str, curves: Mapping[Method, Curve], path: Path) -> None:
    figure = Figure(figsize=(5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    for method, curve in curves.items():
        axes.step(curve.x, curve.y, where="post", label=method)
    if next(iter(curves.values())).kind == "froc":
        axes.set_xscale("log", base=2)
        axes.set(xlim=(1 / 8, 32), xlabel="False alarms per photograph or pair")
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.set(xlim=(0, 1), xlabel="False positive rate")
    axes.set(ylim=(0, 1), ylabel="Sensitivity")
    axes.set_title(title, fontsize=10, parse_math=False, wrap=True)
    axes.grid(alpha=0.3)
    axes.legend(loc="best")
    figure.savefig(path, dpi=110)
