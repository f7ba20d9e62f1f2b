"""A Task from a ground task and a reward machine."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bellmark.core.arrays import Ints, owners
from bellmark.core.derived import with_action_noise
from bellmark.core.live import Environment, watches
from bellmark.core.model import Model
from bellmark.core.product import ProductLabels, Tabulated, machine_state
from bellmark.core.sampling import session_of
from bellmark.core.success import POSITIVE, Success
from bellmark.core.task import Origin, Task
from bellmark.errors import BellmarkError, UndefinedValueError, brief, check_count, suggest
from bellmark.machines.labelling import labeller
from bellmark.machines.machine import Machine
from bellmark.machines.product import first_bounds, product_model, tabulate
from bellmark.machines.wrapper import MachineEnv
from bellmark.planning.counters import TRAINING_COUNTS, for_training, refuse_negative_counters
from bellmark.planning.evaluation import DEFAULT_TOLERANCE
from bellmark.planning.solution import enclosed_optimum
from bellmark.sources.alterations import ActionNoise, users_function
from bellmark.sources.files import as_path
from bellmark.sources.importing import suspect_layer
from bellmark.sources.machine_files import read_machine
from bellmark.sources.request import Split
from bellmark.sources.verify import Mismatch, verify
from bellmark.worlds.adapter import ModelEnv

_STEPS_TO_VERIFY = 1_000

EventSets = tuple[tuple[frozenset[str], ...], Ints]


def task_with_machine(env: Any, ground: Task, split: Split) -> Task:
    """`ground` is the task that `env` makes by itself."""
    machine, label = _machine(split.options["machine"]), users_function("events", split.options.get("events"))
    cap = split.options.get("counter_bound")
    cap = None if cap is None else check_count("counter_bound", cap, max([0, *machine.counters.values()]), 10**9)
    noise = split.options.get("action_noise") or 0
    world = env.unwrapped._model if isinstance(env.unwrapped, ModelEnv) else None
    if label is None and world is not None and suspect_layer(env) is None:
        _check_events(machine, world._events.names if world._events else frozenset(), split.name, complete=True)

    def task(model: Model | None, tabulated: Tabulated, reason: str | None) -> Task:
        assert ground._origin.environment is not None
        labels = ProductLabels.of(ground._states, tabulated.configurations)
        environment = Environment(
            MachineEnv(ActionNoise(env, noise, ground._actions) if noise else env, machine, label),
            labels,
            ground._actions,
            open_ended=ground._open_ended,
        )
        if not ground._origin.environment.reproducible:
            environment.not_reproducible()
        given = split.options["machine"]
        settings = split.shown_settings | {
            "machine": Path(given).name if isinstance(given, str | os.PathLike) else "in Python"
        }
        origin = Origin(
            name=split.name, settings=settings, environment=environment, live_reason=reason, tabulated=tabulated
        )
        return Task._from_origin(model, origin, *split.objective(ground.discount, ground.time_limit, _success(machine)))

    reason = ground.live_reason
    if ground.model is not None and watches(label, env):
        reason = "its labelling function looks at the environment, and not only at its arguments"
    elif ground.model is not None:
        raised = _events_of(ground.model, label)
        if raised is None and ground.coverage:
            raise BellmarkError(
                "An estimated model does not record events. Give a labelling function in the setting events."
            )
        if raised is not None:
            _check_events(machine, frozenset().union(*raised[0]), split.name, complete=False)
            model, which = ground.model, raised[1]
            if noise and not ground.coverage:  # events follow the action that was really taken
                model, source = with_action_noise(model, noise)
                which = which[source]
            model = product_model(model, machine, raised[0], which, cap, _success(machine))
            assert model._product is not None
            modelled = task(model, model._product.tabulated, None)
            try:
                return _at_its_range(modelled, verified=label is None or ground.coverage is not None)
            except Mismatch as mismatch:
                reason = f"its labelling function depends on more than its arguments ({mismatch})"
        else:
            reason = (
                "its events are not in its table (a labelling function, in the setting events, would put them there)"
            )
    most = TRAINING_COUNTS if cap is None else cap
    rising = [any(edge.add.get(name, 0) > 0 for edge in machine.edges) for name in machine.counters]
    bounds = tuple(max(first, most * rises) for first, rises in zip(first_bounds(machine, cap), rising, strict=True))
    live = task(None, tabulate(machine, bounds), reason)
    if label is None:  # one step shows whether the environment reports events at all
        with session_of(live) as session:
            session.reset(0)
            session.step(0 if session.available is None else int(session.available.argmax()))
    return live


def _machine(given: Any) -> Machine:
    if isinstance(given, str | os.PathLike):
        return read_machine(as_path(given, "machine"))
    if not isinstance(given, Machine):
        raise BellmarkError(
            f"machine must be a file or a bellmark.Machine, not {brief(given)}. Machine.from_pycrm converts pycrm's."
        )
    return given


def _events_of(model: Model, label: Callable[..., Any] | None) -> EventSets | None:
    """The sets of events that the model raises, and which of them each outcome does."""
    outcomes = model._outcomes
    if label is None:
        return None if model._events is None else (model._events.sets, model._events.which[outcomes.next_state])
    events_of, sets = labeller(label), dict[frozenset[str], int]()
    states, actions = model._states, model._actions
    which = [
        sets.setdefault(
            events_of(states.encode(pair // len(actions)), actions.encode(pair % len(actions)), states.encode(to)),
            len(sets),
        )
        for pair, to in zip(owners(outcomes.offsets).tolist(), outcomes.next_state.tolist(), strict=True)
    ]
    return tuple(sets), np.array(which)


def _check_events(machine: Machine, raised: frozenset[str], name: str, *, complete: bool) -> None:
    """A world lists all its events. A function may just never raise one here, so only a near miss is refused."""
    if complete and machine.events and not raised:
        raise BellmarkError(
            f"{name} raises no events for the machine to read. Give a labelling function in the setting events."
        )
    for event in sorted(machine.events - raised):
        if complete or "Did you mean" in suggest(event, raised - machine.events):
            raise BellmarkError(
                f"The machine reads the event {brief(event)}, which {name} does not raise."
                + suggest(event, sorted(raised))
            )


def _success(machine: Machine) -> Success | None:
    if machine._text_format:
        return POSITIVE
    if not machine.accept:
        return None
    accepting = np.isin(machine.states, machine.accept)
    return Success(
        f"the machine reaching {' or '.join(machine.accept)}",
        judge=lambda state, _, terminated: terminated & accepting[state],
        judge_live=lambda observation, *_: bool(accepting[observation["machine"]]),
        part=machine_state,
    )


def _at_its_range(task: Task, *, verified: bool) -> Task:
    """The task with a range of counters that is wide enough to train in, and holds its optimum."""
    try:
        refuse_negative_counters(task)
    except BellmarkError as fault:  # `check` reports that with a trace, and all else refuses the task
        task._require_model("")._product.remembered["fault"] = str(fault)  # type: ignore[union-attr]
        return task
    if not verified:
        assert task._origin.environment is not None
        with task._origin.environment.open(None) as session:
            verify(task, session, _STEPS_TO_VERIFY, thorough=False)
    assert task._origin.tabulated is not None
    if not task._origin.tabulated.configurations.counters:
        return task
    try:
        return enclosed_optimum(task := for_training(task), DEFAULT_TOLERANCE).task
    except UndefinedValueError:
        return task
