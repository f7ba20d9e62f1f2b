"""The whole of `bellmark run Taxi-v4 --episodes 5000`, beside the textbook loop's time for one seed."""

import tempfile

from benchmarks import textbook
from benchmarks.timing import ALL_CORES, medians, on_cores, process_cost, table, timed

COMMAND = "import sys; from bellmark.cli.app import main; sys.argv[1:] = 'run Taxi-v4 --episodes 5000'.split(); main()"


def main() -> None:
    peaks = []
    with tempfile.TemporaryDirectory() as cache, on_cores(ALL_CORES):

        def run() -> float:
            seconds, peak, _ = process_cost(COMMAND, NUMBA_CACHE_DIR=cache)
            peaks.append(peak)
            return seconds

        cold = run()
        times = medians({"warm": run, "textbook": lambda: timed(textbook.train)[0]}, rounds=5)
    rows = [
        ["textbook loop: 1 learner, 1 seed", f"{times['textbook']:.1f}", "1", ""],
        *(
            [
                f"bellmark, {cache} cache: 3 learners, 30 seeds",
                f"{seconds:.1f}",
                f"{seconds / times['textbook']:.2f}",
                f"{peak:.0f}",
            ]
            for cache, seconds, peak in (("warm", times["warm"], max(peaks[1:])), ("cold", cold, peaks[0]))
        ),
    ]
    table("The whole command, on all cores", ["job", "seconds", "share of textbook", "peak MB"], rows)
