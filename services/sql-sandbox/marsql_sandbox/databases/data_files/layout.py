"""Where the table lies in a sheet or a text file: below its titles, and above its totals."""

import re
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from marsql_sandbox.databases.data_files.forms import PLACEHOLDER
from marsql_sandbox.databases.data_files.tables import BadFile, ReadOptions, Remark

Cells = Sequence[str]

HEAD_ROWS = 200
TAIL_ROWS = 200

_FIGURE = re.compile(r"[\d\s.,:/%$€£¥()+−-]*\d[\d\s.,:/%$€£¥()+−-]*")
_TOTAL = re.compile(
    r"(grand |sub-? ?)?(totals?|sum|summe|gesamt(summe)?|totale|totaal|suma|somme|итого|合計|合计)"
    r"( \(?(all|general|général)\)?)?:?",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    header: list[str]
    """As long as the longest row that was seen. A name may be empty."""
    skipped: int
    """The rows above the data, empty ones too."""
    footers: int
    """How many of the last rows that hold something are no data."""
    remarks: list[Remark]


def layout_of(head: list[Cells], tail: list[Cells], options: ReadOptions) -> Layout | None:
    """From the first rows and the last. None if there is nothing in them."""
    if not (width := max(map(_reach, [*head, *tail]), default=0)):
        return None
    options.enforce("file_columns", width, "its number of columns")
    skipped, remarks = options.header_row, list[Remark]()
    if skipped is None:
        skipped = _header_place(head) + 1
        remarks += _header_doubts(head, skipped)
    elif skipped and not any(map(_filled, head[skipped - 1 : skipped])):
        raise BadFile(f"has nothing in row {skipped}, which files.header_row names")
    header = [cell.strip() for cell in head[skipped - 1]] if skipped else []
    header = (header + [""] * width)[:width]
    body = [row for row in head[skipped:] if _filled(row)]
    if len(head) < HEAD_ROWS:
        tail = head[skipped:]
    if (footer_rows := options.footer_rows) is not None:
        footers = [row for row in tail if _filled(row)][::-1][:footer_rows]
    else:
        footers = _footers(tail, width)
        remarks += _footer_doubts(body, tail, footers)
    return Layout(header, skipped, len(footers), remarks)


def usable_names(header: Iterable[str]) -> list[str]:
    """DuckDB tells names apart without regard to letter case."""
    wanted = [" ".join(name.replace("\0", "").split()) for name in header]
    given = {name.casefold() for name in wanted}
    names: dict[str, str] = {}
    for place, name in enumerate(wanted, 1):
        if not name or name.casefold() in names:
            numbered = (f"{name or 'column'}_{n}" for n in count(2 if name else place))
            name = next(
                n for n in numbered if n.casefold() not in given and n.casefold() not in names
            )
        names[name.casefold()] = name
    return list(names.values())


def _filled(row: Cells) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _reach(row: Cells) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _is_words(row: Cells) -> bool:
    return not any(_FIGURE.fullmatch(c) or re.fullmatch(PLACEHOLDER, c) for c in _filled(row))


def _header_place(head: list[Cells]) -> int:
    """The first row that fills most columns, and is not only a preamble to the next."""
    places = [place for place, row in enumerate(head) if _filled(row)]
    sizes = sorted(len(_filled(head[place])) for place in places)
    usual = sizes[len(sizes) * 3 // 4] if sizes else 0
    for number, place in enumerate(places):
        if _lacks_only_its_corner(head[place], usual):
            return place
        is_wide = 2 * len(_filled(head[place])) > usual
        if is_wide and not _is_preamble(head, places[number : number + 3]):
            return place
    return 0


def _lacks_only_its_corner(row: Cells, usual: int) -> bool:
    """As in `,score` above `alice,10`, where the first column holds the rows' labels."""
    return usual == 2 and len(row) > 1 and not row[0].strip() and _filled(row) == [row[1].strip()]


def _is_preamble(head: list[Cells], places: list[int]) -> bool:
    """For the first of three rows: an export's details, say, or the names of groups of columns."""
    if len(places) < 3:
        return False
    row, second, third = (head[place] for place in places)
    more = len(_filled(second)) - len(_filled(row))
    signs = [more > 0, places[1] > places[0] + 1, not _is_words(third)]
    return _is_words(second) and more >= 0 and sum(signs) >= 2


def _header_doubts(head: list[Cells], row: int) -> Iterable[Remark]:
    """One that follows only titles and an empty row is in no doubt."""
    above = [_filled(cells) for cells in head[: row - 1]]
    has_figures = any(map(_FIGURE.fullmatch, _filled(head[row - 1])))
    if has_figures or any(above[-1:]) or any(len(cells) > 1 for cells in above):
        fix = "If that is wrong, set files.header_row to its row, or to 0 if there is none."
        yield Remark("file_header", f"takes its column names from row {row}. {fix}")


def _is_total(row: Cells) -> bool:
    labels = [cell for cell in _filled(row) if not _FIGURE.fullmatch(cell)]
    labels = [label for label in labels if not re.fullmatch(PLACEHOLDER, label)]
    return len(labels) == 1 < len(_filled(row)) and bool(_TOTAL.fullmatch(labels[0]))


def _footers(tail: list[Cells], width: int) -> list[Cells]:
    """Totals at the end, and lone notes that totals or an empty row part from the table."""
    footers: list[Cells] = []
    notes: list[Cells] = []
    for row in reversed(tail):
        if _is_total(row) or not _filled(row):
            footers, notes = footers + notes + [row] * _is_total(row), []
        elif len(_filled(row)) == 1 < width and _is_words(row):
            notes.append(row)
        else:
            return footers
    return []


def _footer_doubts(body: list[Cells], tail: list[Cells], footers: list[Cells]) -> Iterable[Remark]:
    if footers:
        what = "totals" if any(map(_is_total, footers)) else "notes"
        message = f"ends in {what}, which were left out. files.footer_rows = 0 keeps them."
        yield Remark("file_footer", message, example=", ".join(_filled(footers[-1])))
    rest = [row for row in tail if _filled(row)]
    *others, last = [*body, *rest[: len(rest) - len(footers)]] or [[]]
    doubted = [row for row in others if _is_total(row) and row not in footers]
    if rest[len(footers) :] and _may_be_total(
        last, [row for row in body if row not in (last, *footers)]
    ):
        doubted.append(last)
    if doubted:
        message = (
            "has a row that looks like totals, and is counted as any other. Delete it, or if it is "
            "the last, set files.footer_rows = 1."
        )
        yield Remark("file_totals", message, example=", ".join(_filled(doubted[0])))


def _may_be_total(last: Cells, others: list[Cells]) -> bool:
    """As `Total sales` may, or figures alone where every other row has a label."""
    cells = _filled(last)
    has_word = any(_TOTAL.fullmatch(cell.split()[0]) for cell in cells)
    lacks_label = bool(others) and all(row[0].strip() for row in others) and not last[0].strip()
    figures = [cell for cell in cells if _FIGURE.fullmatch(cell)]
    return bool(figures) and (has_word or (lacks_label and figures == cells))
