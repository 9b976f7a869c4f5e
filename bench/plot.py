#!/usr/bin/env python3
"""Draws the CSV file of sweep.py or compare.py as a PNG beside it."""

import argparse
import csv
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from harness import HEADINGS, Row

COLOURS = {
    "cpu": "#000000",
    "dyn": "#e69f00",
    "tblock": "#009e73",
    "hstream": "#56b4e9",
    "hthread": "#cc79a7",
    "graph": "#0072b2",
    "bare-copy": "#999999",
}
SWEEP_LABELS = {
    "bunch_ns": "bunch length, µs",
    "mhz": "event rate, MHz",
    "eval": "--eval",
    "search": "--search",
}


def distinct(rows: list[Row], column: str) -> list[str]:
    return list(dict.fromkeys(row[column] for row in rows))


def numbers(rows: list[Row], column: str) -> list[float]:
    return [float(row[column] or "nan") for row in rows]


def draw_sweep(speed: Axes, quality: Axes, rows: list[Row]) -> None:
    values = distinct(rows, "value")
    numeric = values[0][0].isdigit()
    places = {value: float(value) if numeric else index for index, value in enumerate(values)}
    line = "-" if numeric else ":"
    for strategy in distinct(rows, "strategy"):
        own = [row for row in rows if row["strategy"] == strategy]
        x = [places[row["value"]] for row in own]
        speed.plot(x, numbers(own, "mhit_per_s"), "o" + line, color=COLOURS[strategy], label=strategy)
    # Every strategy gives the same tracks, so the last one's scores stand for all.
    quality.plot(x, numbers(own, "eff_primary"), "s" + line, color="#555555", label="primaries found")
    quality.plot(x, numbers(own, "ghosts"), "^" + line, color="#d55e00", label="ghosts")
    if numeric:
        quality.set_xscale("log")
        quality.xaxis.set_minor_formatter(NullFormatter())
    unit = 1000 if rows[0]["sweep"] == "bunch_ns" else 1
    quality.set_xticks(list(places.values()), [f"{float(v) / unit:g}" if numeric else v for v in values])
    quality.set(xlabel=SWEEP_LABELS[rows[0]["sweep"]], ylim=(-5, 105))
    speed.set_yscale("log")
    for axes in speed, quality:
        axes.margins(x=0.1 if numeric else 0.4)
        axes.grid(alpha=0.3)


def draw_sweeps(rows: list[Row]) -> Figure:
    sweeps = distinct(rows, "sweep")
    figure = Figure(figsize=(2 + 3.6 * len(sweeps), 6), layout="constrained")
    speeds, qualities = figure.subplots(
        2, len(sweeps), sharex="col", sharey="row", squeeze=False, height_ratios=[2, 1]
    )
    for sweep, speed, quality in zip(sweeps, speeds, qualities, strict=True):
        draw_sweep(speed, quality, [row for row in rows if row["sweep"] == sweep])
    for panels, unit in (speeds, "Mhit/s"), (qualities, "%"):
        panels[0].set_ylabel(unit)
        panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def draw_comparison(rows: list[Row]) -> Figure:
    figure = Figure(figsize=(12, 1.5 + 0.35 * len(rows)), layout="constrained")
    panels = figure.subplots(1, 4, sharey=True, width_ratios=[2, 1, 1, 1])
    names = [", ".join(filter(None, [row["strategy"], row["search"]])) for row in rows]
    for axes, column in zip(panels, ["mhit_per_s", "latency_ms", "eff_primary", "ghosts"], strict=True):
        values = numbers(rows, column)
        bars = axes.barh(names, values, color=[COLOURS[row["strategy"]] for row in rows])
        axes.bar_label(bars, [f"{float(row[column]):.4g}" if row[column] else "" for row in rows], padding=3)
        axes.set_xlabel(HEADINGS[column])
        axes.margins(x=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    return figure


def draw(csv_path: Path) -> None:
    rows = list(csv.DictReader(csv_path.read_text().splitlines()))
    figure = draw_sweeps(rows) if "sweep" in rows[0] else draw_comparison(rows)
    figure.suptitle(rows[0]["machine"])
    figure.savefig(csv_path.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    draw(parser.parse_args().table)
