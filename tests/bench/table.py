"""A table of results, for the terminal and for the manual."""

import textwrap
from dataclasses import dataclass, replace

# Not a `type` statement, which the host's own Python may lack.
Cell = str | float | None

DRIVER = "Driver"


def show(cell: Cell) -> str:
    """Numbers get at least three significant digits."""
    if cell is None:
        return "n/a"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int) or abs(cell) >= 99.95 or cell == 0:
        return f"{cell:,.0f}"
    return f"{cell:.1f}" if abs(cell) >= 9.995 else f"{cell:.2f}"


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""

    def numbers(self, column: str) -> list[float]:
        """A column's values, with NaN for whatever is not a number."""
        cells = (row[self.columns.index(column)] for row in self.rows)
        return [float("nan") if cell is None or isinstance(cell, str) else cell for cell in cells]

    def split(self) -> dict[str, "Table"]:
        """Each driver's rows of a joined table."""
        index = self.columns.index(DRIVER)
        return {
            driver: replace(self, rows=[row for row in self.rows if row[index] == driver])
            for driver in sorted({str(row[index]) for row in self.rows})
        }

    def text(self) -> str:
        """A simple table of reStructuredText, which reads well on a terminal too."""
        headings = [heading.split("\n") for heading in self.columns]
        height = max(map(len, headings))
        head = [[(words + [""] * height)[line] for words in headings] for line in range(height)]
        body = [[show(cell) for cell in row] for row in self.rows]
        indices = range(len(self.columns))
        widths = [max(len(line[index]) for line in head + body) for index in indices]
        numeric = [any(not isinstance(row[i], str) for row in self.rows) for i in indices]

        def line(cells: list[str], align: bool) -> str:
            padded = (
                cells[i].rjust(widths[i]) if align and numeric[i] else cells[i].ljust(widths[i])
                for i in indices
            )
            return "  ".join(padded).rstrip()

        rule = "  ".join("=" * width for width in widths)
        lines = [rule, *(line(cells, False) for cells in head), rule]
        lines += [*(line(cells, True) for cells in body), rule]
        return "\n".join([*lines, *(["", textwrap.fill(self.note, 100)] if self.note else [])])

    def print(self) -> None:
        print(f"\n{self.title}\n\n{self.text()}", flush=True)


def join(by_driver: dict[str, Table]) -> Table:
    """One table from each driver's, in which rows with the same first cell are neighbours."""
    tables = list(by_driver.values())
    longest_first = sorted(tables, key=lambda table: -len(table.rows))
    order = [row[0] for table in longest_first for row in table.rows]
    rows: list[list[Cell]] = [
        [row[0], driver, *row[1:]] for driver, table in by_driver.items() for row in table.rows
    ]
    first, *others = tables[0].columns
    rows.sort(key=lambda row: order.index(row[0]))
    return replace(tables[0], columns=[first, DRIVER, *others], rows=rows)
