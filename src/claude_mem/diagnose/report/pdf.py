"""The report as a PDF. The font is embedded, so Chinese shows in a viewer that has no Chinese font."""

from __future__ import annotations

import re

from fpdf import FPDF
from fpdf.fonts import FontFace
from pylopdf_fonts_zh_cn import sans_path

from claude_mem.diagnose.report import charts
from claude_mem.diagnose.report.content import Content

_MARGIN = 42
_COLUMN_WIDTHS = (72, 135, 58, 48, 197)
_PIECE = re.compile(r"[!-~]{1,20} ?|.[，。、；：！？”）]?|\n")


class _Document(FPDF):
    def __init__(self) -> None:
        super().__init__(unit="pt")
        self.set_margins(_MARGIN, _MARGIN)
        self.set_auto_page_break(True, _MARGIN + 6)
        self.add_font("noto", fname=sans_path())
        self.set_font("noto")
        self._glyphs = getattr(self.current_font, "cmap", {})

    def footer(self) -> None:
        self.label(charts.Label(self.w / 2, self.h - 24, str(self.page_no()), "middle"))

    def drawable(self, text: str) -> str:
        """An emoji, or a script that the font lacks, shows as a box instead of vanishing."""
        return "".join(letter if ord(letter) in self._glyphs or letter == "\n" else "□" for letter in text)

    def label(self, label: charts.Label, left: float = 0, top: float = 0) -> None:
        self.set_font_size(label.size)
        self.set_text_color(label.colour)
        text = self.drawable(label.text)
        shift = self.get_string_width(text) * {"start": 0, "middle": 0.5, "end": 1}[label.anchor]
        self.text(left + label.x - shift, top + label.y, text)

    def line_of(self, text: str, size: float, colour: str = charts.INK) -> None:
        self.label(charts.Label(_MARGIN, self.y + size, text, colour=colour, size=size))
        self.ln(size * 1.55)

    def section(self, title: str, room: float) -> None:
        self.ln(12)
        if self.will_page_break(room + 34):
            self.add_page()
        self.line_of(title, 12.5)

    def shape(self, shape: charts.Shape, top: float) -> None:
        if isinstance(shape, charts.Label):
            self.label(shape, _MARGIN, top)
        elif isinstance(shape, charts.Box):
            self.set_fill_color(shape.colour)
            self.rect(_MARGIN + shape.x, top + shape.y, shape.width, shape.height, "F")
        else:
            self.set_draw_color(shape.colour)
            self.set_line_width(shape.width)
            self.polyline([(_MARGIN + x, top + y) for x, y in shape.points])

    def wrapped(self, text: str, width: float) -> str:
        """fpdf breaks lines at spaces or anywhere. Mixed text needs spaces for English and anywhere for Chinese."""
        lines, used = [""], 0.0
        for piece in _PIECE.findall(self.drawable(text)):
            size = self.get_string_width(piece)
            if piece == "\n" or (used and used + size > width):
                lines.append("")
                used = 0
            if piece != "\n":
                lines[-1] += piece
                used += size
        return "\n".join(line.strip() for line in lines)


def as_pdf(content: Content) -> bytes:
    document = _Document()
    document.set_title(content.title)
    document.set_lang(content.language)
    document.add_page()
    document.line_of(content.title, 21)
    document.line_of(content.source, 9, charts.MUTED)
    top, width = document.y + 8, (charts.WIDTH + 6) / len(content.figures)
    for number, (figure, caption) in enumerate(content.figures):
        document.shape(charts.Box(number * width, 0, width - 6, 48, charts.PAPER), top)
        document.shape(charts.Label(number * width + 7, 24, figure, colour=charts.INK, size=18), top)
        document.shape(charts.Label(number * width + 7, 39, caption, size=7.5), top)
    document.set_y(top + 52)
    for chart in content.charts:
        document.section(chart.title, chart.height)
        if chart.note:
            document.line_of(chart.note, 8.5, charts.MUTED)
        for shape in chart.shapes:
            document.shape(shape, document.y)
        document.ln(chart.height)
    document.section(content.table_title, 90)
    _table(document, content)
    document.ln(6)
    document.line_of(content.footnote, 8.5, charts.MUTED)
    return bytes(document.output())


def _table(document: _Document, content: Content) -> None:
    document.set_font_size(8.5)
    document.set_text_color(charts.INK)
    document.set_draw_color(charts.RULE)
    document.set_fill_color("#ffffff")
    document.set_line_width(0.6)
    with document.table(
        col_widths=_COLUMN_WIDTHS,
        width=charts.WIDTH,
        borders_layout="HORIZONTAL_LINES",
        headings_style=FontFace(color=charts.MUTED, fill_color=charts.PAPER),
        text_align=("LEFT", "LEFT", "LEFT", "CENTER", "LEFT"),
        v_align="TOP",
        line_height=12,
        padding=4,
    ) as table:
        table.row(content.columns)
        for cells, colour in content.rows:
            row = table.row()
            for column, (cell, width) in enumerate(zip(cells, _COLUMN_WIDTHS, strict=True)):
                row.cell(document.wrapped(cell, width - 9), style=FontFace(color=colour) if column == 2 else None)
