"""Writes synthetic workbooks: as XlsxWriter saves them, or from raw XML."""

import datetime
import io
import zipfile
from dataclasses import dataclass, field

import xlsxwriter

LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@dataclass
class Styled:
    value: object
    style: dict = field(default_factory=dict)


def workbook(sheets, change=None, **options):
    """`sheets` maps names to rows. `change(book, sheet)` may do more to each sheet."""
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True, **options}) as book:
        dated = book.add_format({"num_format": "dd.mm.yyyy"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    if isinstance(cell, Styled):
                        sheet.write(row, column, cell.value, book.add_format(cell.style))
                    elif isinstance(cell, datetime.date):
                        sheet.write_datetime(row, column, cell, dated)
                    else:
                        sheet.write(row, column, cell)
            if change:
                change(book, sheet)
    return out.getvalue()


def archive(parts):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return out.getvalue()


def links(**targets):
    items = (
        f'<Relationship Id="{k}" Type="{LINKS}/{k}" Target="{v}"/>' for k, v in targets.items()
    )
    return f"<Relationships>{''.join(items)}</Relationships>"


def raw_workbook(rows, strings="", before=""):
    """One sheet, given as the XML of its rows."""
    return archive(
        {
            "_rels/.rels": links(officeDocument="book/main.xml"),
            "book/_rels/main.xml.rels": links(worksheet="../one.xml", sharedStrings="/Texts.xml"),
            "book/main.xml": '<workbook><sheet name="S" r:id="worksheet"/></workbook>',
            "texts.xml": f"<sst>{strings}</sst>",
            "one.xml": f"{before}<worksheet><sheetData>{rows}</sheetData></worksheet>",
        }
    )


def text_row(*texts):
    cells = "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts)
    return f"<row>{cells}</row>"
