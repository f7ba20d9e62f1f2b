"""How time and memory grow with size. Each case is a new process, whose memory includes the interpreter's."""

import tempfile
from pathlib import Path

from benchmarks.timing import process_cost, table

TIMED = """
import time, bellmark as bm
from benchmarks.models import maze
bm.solve(maze(10).task())
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""


def grid(folder: Path, side: int) -> str:
    rows = ["S" + "." * (side - 1), *["." * side] * (side - 2), "." * (side - 1) + "G"]
    (path := folder / f"{side}.txt").write_text("\n".join(rows))
    return f"bm.load({str(path)!r}, slip=0.2)"


def transitions(folder: Path, rows: int) -> str:
    states = rows // 4
    lines = (f"s{row // 4},a{row // 2 % 2},s{(row * 7919 + 1) % states},0.5,{row % 10}\n" for row in range(rows))
    (path := folder / f"{rows}.csv").write_text("state,action,next_state,probability,reward\n" + "".join(lines))
    return f"bm.load({str(path)!r})"


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cases = {
            "build and solve a maze: 316 and 1,000 cells a side": [
                f"bm.solve(maze({n}).task(), tolerance=1e-6)" for n in (316, 1000)
            ],
            "load a slippery grid file: 316 and 1,000 cells a side": [grid(folder, side) for side in (316, 1000)],
            "load a CSV table: 100,000 and 1,000,000 rows": [transitions(folder, rows) for rows in (10**5, 10**6)],
        }
        rows = []
        for title, statements in cases.items():
            costs = [process_cost(TIMED.format(statement)) for statement in statements]
            rows.append([title, *(f"{float(output):.2f} s, {peak:,.0f} MB" for _, peak, output in costs)])
    table("Growth with size", ["job", "a tenth", "full size"], rows)
