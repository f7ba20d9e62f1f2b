"""`solve` beside Storm and QuantEcon: the time on two large models, and the values on those and on others."""

from dataclasses import replace

import numpy as np

import bellmark as bm
from benchmarks import planners
from benchmarks.models import Arrays, maze, random_model
from benchmarks.timing import medians, table, timed

TOLERANCE = 1e-6


def race(title: str, arrays: Arrays, peers: dict[str, planners.Solver], rounds: int) -> None:
    values = {}

    def ours() -> float:
        task = arrays.task()  # a new model each time, so that nothing is remembered
        seconds, solution = timed(lambda: bm.solve(task, tolerance=TOLERANCE))
        values["bellmark"] = solution.values
        return seconds

    def theirs(name: str) -> float:
        seconds, read = timed(peers[name])
        values[name] = read()
        return seconds

    times = medians({"bellmark": ours} | {name: lambda name=name: theirs(name) for name in peers}, rounds)
    rows = [
        [
            name,
            f"{seconds:.2f}",
            f"{seconds / times['bellmark']:.1f}",
            f"{np.abs(values[name] - values['bellmark']).max():.0e}",
        ]
        for name, seconds in times.items()
    ]
    table(title, ["planner", "seconds", "x bellmark", "largest difference"], rows)


def cross_check() -> None:
    """This also compiles whatever the races will use."""
    worst: dict[str, list[float]] = {"QuantEcon, policy iteration": [], "Storm": [], "Storm, no discount": []}
    for seed in range(10):
        for arrays in maze(30, seed), random_model(500, 4, 3, seed):
            ours = bm.solve(arrays.task()).values
            worst["QuantEcon, policy iteration"].append(np.abs(ours - planners.quantecon(arrays, 1e-9, "pi")()()).max())
            worst["Storm"].append(np.abs(ours - planners.storm(arrays, 1e-8)()()).max())
        endless = replace(maze(30, seed), discount=1.0)
        ours, theirs = bm.solve(endless.task()).values, planners.storm(endless, 1e-8)()()
        worst["Storm, no discount"].append(np.abs(ours[ours != theirs] - theirs[ours != theirs]).max())
    planners.quantecon(maze(5), 1e-6, "mpi")()
    rows = [[name, str(len(gaps)), f"{max(gaps):.0e}"] for name, gaps in worst.items()]
    table("Values on smaller mazes and random models", ["against", "models", "largest difference"], rows)


def main() -> None:
    cross_check()
    arrays = maze(300)
    peers = {
        "Storm, sound": planners.storm(arrays, TOLERANCE),
        "QuantEcon, k=20": planners.quantecon(arrays, TOLERANCE, "mpi"),
    }
    race("The maze", arrays, peers, rounds=3)
    arrays = random_model()
    peers = {f"QuantEcon, k={k}": planners.quantecon(arrays, TOLERANCE, "mpi", k=k) for k in (5, 10, 20)}
    race("The random model", arrays, peers, rounds=5)
    race("The random model, once", arrays, {"Storm, sound": planners.storm(arrays, TOLERANCE)}, rounds=1)
