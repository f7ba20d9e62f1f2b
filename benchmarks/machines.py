"""Ground steps a second on Letter World, beside pycrm. Both replay the same configurations."""

import warnings
from pathlib import Path

import bellmark as bm
from benchmarks import pycrm_peer
from benchmarks.timing import medians, rate, table

MACHINE = Path(__file__).parents[1] / "examples" / "letters.toml"


def ours(counterfactual: bool, counter_bound: int | None):
    task = bm.load(
        "bellmark/LetterWorld-v0", machine=MACHINE, time_limit=pycrm_peer.TIME_LIMIT, counter_bound=counter_bound
    )
    learner = bm.QLearning(alpha=0.1, gamma=0.99, epsilon=0.1, counterfactual=counterfactual)

    def job(episodes: int = 5000) -> int:
        with warnings.catch_warnings(action="ignore", category=bm.BellmarkWarning):  # of episodes that pass the bound
            return int(bm.train(task, learner, episodes=episodes, seeds=10, workers=1).steps.sum())

    job(1)
    return rate(job)


def main() -> None:
    rows, same = [], pycrm_peer.COUNTS - 1
    for name, peer, counterfactual, bound in (
        ("plain", pycrm_peer.plain_rate, False, None),
        (f"counterfactual, counts 0 to {same}", pycrm_peer.counterfactual_rate, True, same),
    ):
        rates = medians({"pycrm": lambda peer=peer: peer(2.0), "ours": ours(counterfactual, bound)}, rounds=5)
        rows.append([name, f"{rates['pycrm']:,.0f}", f"{rates['ours']:,.0f}", f"{rates['ours'] / rates['pycrm']:,.0f}"])
    table("Ground steps a second on Letter World", ["Q-learning", "pycrm", "bellmark", "x pycrm"], rows)
