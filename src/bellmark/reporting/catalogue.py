"""The tables of `bellmark list`."""

from typing import Any

from bellmark.reporting.tables import Table
from bellmark.studies.catalogue import Catalogue


def _typed(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return (
        f"[{','.join(map(_typed, value))}]"
        if isinstance(value, list | tuple)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )


def catalogue_tables(entries: Catalogue) -> list[Table]:
    worlds = [
        [
            world.name,
            _typed(world.time_limit),
            " ".join(f"{key}={_typed(value)}" for key, value in world.settings.items()),
        ]
        for world in entries.worlds
    ]
    users: dict[tuple[str, str, str], list[str]] = {}
    for learner in entries.learners:
        for key, value in learner.settings.items():
            users.setdefault((key, _typed(value), learner.meanings[key]), []).append(learner.name)
    settings = [
        [*setting, "all" if len(names) == len(entries.learners) else ", ".join(names)]
        for setting, names in users.items()
    ]
    return [
        Table(
            "Worlds",
            ["name", "limit", "settings, with their defaults"],
            [worlds],
            ["Change one with --set KEY=VALUE. Any Gymnasium environment with Discrete actions works too."],
            text_columns=3,
        ),
        Table(
            "Learners",
            ["name", "rule"],
            [[[learner.name, learner.summary] for learner in entries.learners]],
            text_columns=2,
        ),
        Table(
            "Learners' settings",
            ["setting", "default", "meaning", "learners"],
            [settings],
            [
                "Change them with --learner NAME:key=value,key=value. alpha and epsilon take a number or a schedule:",
                "linear(1,0.05,over=0.5), exponential(1,0.05,over=0.5) or piecewise([0.1,0],at=[0.5]).",
            ],
            text_columns=4,
        ),
    ]
