"""Draw several reports side by side. Needs the `plot` extra."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cippus.bench.report import Report, Row
from cippus.errors import CippusError, cause
from cippus.stopwatch import STAGES
from cippus.text import counted

COLOURS = ("#999999", "#e69f00", "#f0e442", "#0072b2", "#009e73", "#cc79a7")
BAR_INCHES, HEADING_INCHES, SUSTAINED_INCHES = 0.28, 0.9, 2.6


def save_plot(reports: Mapping[str, Report], path: Path) -> None:
    with matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}):
        figure = comparison(reports)
        try:
            figure.savefig(path, dpi=130, format=path.suffix.removeprefix(".") or "png")
        except ValueError as error:
            raise CippusError(f"{path}: {cause(error)}") from None


def comparison(reports: Mapping[str, Report]) -> Figure:
    """A panel for each report, all on one scale of time."""
    heights = [HEADING_INCHES + BAR_INCHES * len(_measured(each)) for each in reports.values()]
    sustained = any(report.sustained for report in reports.values())
    heights += [SUSTAINED_INCHES] * sustained
    figure = Figure(figsize=(9, sum(heights) + 0.5), layout="constrained")
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    # Imitated hardware would dwarf the rest, and its times mean nothing.
    real = [
        row.timings.total_ms
        for report in reports.values()
        for row in report.rows
        if row.timings and not _imitation(report, row)
    ]
    longest = max((max(total.p90, total.mean) for total in real), default=1)
    for panel, (name, report) in zip(panels, reports.items(), strict=False):
        _draw_stages(panel, name, report)
        panel.set_xlim(0, 1.05 * longest)
    panels[len(reports) - 1].set_xlabel("mean ms a query")
    keys = {
        label: handle
        for panel in panels
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    order = [label for label in (*STAGES, "other", "p90") if label in keys]
    handles = [keys[label] for label in order]
    figure.legend(handles, order, loc="outside upper center", ncols=8, frameon=False)
    if sustained:
        _draw_sustained(panels[-1], reports)
    return figure


def _draw_stages(panel: Axes, name: str, report: Report) -> None:
    rows, work = _measured(report), report.workload
    for place, row in enumerate(rows):
        assert row.timings
        if imitation := _imitation(report, row):
            panel.text(0, place, f" {imitation}: no time is shown", va="center", style="italic")
            continue
        stages, total = row.timings.stages_ms, row.timings.total_ms
        means = [stages[stage].mean if stage in stages else 0 for stage in STAGES]
        panel.barh(place, total.mean, color="#dddddd", label="other")
        starts = np.cumsum([0, *means])
        for stage, start, mean, colour in zip(STAGES, starts, means, COLOURS, strict=False):
            panel.barh(place, mean, left=start, color=colour, label=stage)
        panel.plot(total.p90, place, "k|", markersize=11, label="p90")
    labels = [
        ("★ " if row.configuration == report.recommended else "") + row.configuration.label
        for row in rows
    ]
    panel.set_yticks(range(len(rows)), labels)
    panel.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    photos = counted(work.photos, "derived photo" if work.derived else "photo")
    facts = [report.device.board[:40], work.pack, photos, *["busy"] * bool(report.contention)]
    panel.set_title(f"{name}: {', '.join(facts)}", loc="left", size="medium")
    panel.spines[["top", "right"]].set_visible(False)


def _draw_sustained(panel: Axes, reports: Mapping[str, Report]) -> None:
    for name, report in reports.items():
        if (run := report.sustained) and run.windows:
            row = next((r for r in report.rows if r.configuration == run.configuration), None)
            heat = run.windows[-1].sensors.temperature_c
            notes = [
                f"{name}: {run.configuration.label}",
                f"ends at {heat:.0f} °C" if heat else "",
                _imitation(report, row) if row else "",
            ]
            label = ", ".join(filter(None, notes))
            seconds, times = zip(*((w.seconds, w.mean_ms) for w in run.windows), strict=True)
            panel.plot(seconds, times, marker=".", label=label)
    panel.set(xlabel="seconds of sustained load", ylabel="mean ms a query")
    panel.set_ylim(0, 1.15 * panel.get_ylim()[1])
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(frameon=False)


def _measured(report: Report) -> list[Row]:
    return [row for row in report.rows if row.timings]


def _imitation(report: Report, row: Row) -> str:
    return "emulated" if report.device.emulator else "software GPU" if row.software else ""
