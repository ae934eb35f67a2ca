"""The report as one HTML file with no script and nothing to fetch."""

from __future__ import annotations

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from claude_mem.diagnose.report import charts
from claude_mem.diagnose.report.content import Content


def as_html(content: Content) -> str:
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.tests["a"] = isinstance
    return templates.get_template("page.html").render(report=content, charts=charts)
