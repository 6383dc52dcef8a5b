"""Draws ratios as bars."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def draw(ratios: dict[str, dict[str, float]], path: Path) -> None:
    """A panel for each job, with a bar for each workload."""
    figure = Figure(figsize=(8, 1.9), layout="constrained")
    for panel, (job, bars) in zip(
        figure.subplots(1, len(ratios), sharex=True, sharey=True), ratios.items(), strict=True
    ):
        panel.bar_label(
            panel.barh(list(bars)[::-1], list(bars.values())[::-1], color="#2a6fb0"), fmt="%.1fx", padding=3
        )
        panel.axvline(1, color="#999999", linestyle="--")
        panel.set(title=job, xticks=[1], xticklabels=["fastest peer"])
        panel.margins(x=0.2)
        panel.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lazysimple"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
