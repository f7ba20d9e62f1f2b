"""`load`: from whatever the user has to a Task."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from bellmark.core.live import Environment
from bellmark.core.model import Model
from bellmark.core.success import TRUNCATED
from bellmark.core.task import TRAINING_LIMIT, Origin, Task
from bellmark.errors import BellmarkError, ModelError, brief, suggest
from bellmark.sources import known, registry
from bellmark.sources.importing import NoModel, import_model, spaces_of

_IN_USE = ("discount", "time_limit", "success", "live", "env")
_RESERVED = ("machine", "events", "counter_bound", "observe", "action_noise", "bins", "actions", "estimate", "limits")


def load(source: Any, /, **settings: Any) -> Task:
    """Make a Task from a Gymnasium id, an environment object or a Model.

    `load` itself takes `discount` (1 by default), `time_limit` (the environment's own by default;
    None for no limit), `success` (see Task) and `live` (True to ignore the table). Other settings
    go to the environment, as does all of `env={...}`.

    The task has a model if the environment has a table that agrees with its `step`. Otherwise it
    is live, and `task.live_reason` says why.
    """
    return load_task(source, settings, {})


def load_task(source: Any, settings: Mapping[str, Any], own: Mapping[str, Any]) -> Task:
    """As `load`. `own` holds settings that are known to be ours, such as the command line's flags."""
    request = _Request(settings, own)
    if isinstance(source, Model):
        options = request.split("A Model", {}, open_ended=False)[0]
        if options.get("live"):
            raise BellmarkError("live=True needs an environment, and this is a Model. Use evaluate to sample it.")
        return Task(
            source,
            discount=options.get("discount", 1.0),
            time_limit=options.get("time_limit"),
            success=options.get("success"),
        )
    if isinstance(source, str):
        spec = registry.find_spec(source)
        defaults, open_ended = registry.settings_of(spec)
        options, passed = request.split(spec.id, defaults, open_ended=open_ended)
        return _from_environment(registry.make(spec, passed), spec.id, options, passed)
    if not isinstance(source, gym.Env):
        raise BellmarkError(f"load takes a Gymnasium id, an environment or a Model, not {brief(source)}.")
    spec_of = source.unwrapped.spec
    name = spec_of.id if spec_of else type(source.unwrapped).__name__
    options = request.split(f"An environment that is already made ({name})", {}, open_ended=False)[0]
    return _from_environment(source, name, options, spec_of.kwargs if spec_of else {})


@dataclass(frozen=True)
class _Request:
    settings: Mapping[str, Any]
    own: Mapping[str, Any]

    def split(
        self, name: str, defaults: Mapping[str, Any], *, open_ended: bool
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Our settings and the source's, given the names and defaults of those that the source takes."""
        explicit = self.settings.get("env", {})
        if not isinstance(explicit, Mapping):
            raise BellmarkError(f"env must be a dict of the environment's settings, not {brief(explicit)}.")
        options, passed = dict(self.own), dict(explicit)
        for key, value in self.settings.items():
            ours = key in _IN_USE + _RESERVED
            if key in (self.own if ours else explicit):
                raise BellmarkError(f"{key} is set twice. Set it once.")
            if ours and key != "env" and key in defaults and key not in explicit:
                raise BellmarkError(
                    f"Both bellmark and {name} take a setting called {key}. Give the environment's as "
                    f"env={{{key!r}: ...}} (--set env.{key}=...). Once that is given, a bare {key} is bellmark's."
                )
            if key in _RESERVED:
                raise BellmarkError(
                    f"{key} is a name that bellmark reserves. To pass it to the environment, use env={{{key!r}: ...}}."
                )
            (options if ours else passed)[key] = value
        for key in passed:
            if key not in defaults and not open_ended:
                raise BellmarkError(f"{name} has no setting {brief(key)}.{suggest(key, [*defaults, *_IN_USE[:-1]])}")
        registry.check_types(name, passed, defaults)
        if options.get("live", False) not in (True, False):
            raise BellmarkError(f"live must be true or false, not {brief(options['live'])}.")
        return options, passed


def _from_environment(env: Any, name: str, options: Mapping[str, Any], settings: Mapping[str, Any]) -> Task:
    environment = Environment(env, *spaces_of(env, name))
    limit, success = options.get("time_limit", environment.time_limit), known.stated_success(env.unwrapped)
    objective = (
        options.get("discount", 1.0),
        limit,
        options.get("success", None if success is TRUNCATED and limit is None else success),
    )

    def task(model: Model | None, reason: str | None) -> Task:
        return Task._from_origin(
            model, Origin(name=name, settings=dict(settings), environment=environment, live_reason=reason), *objective
        )

    live = task(None, "live was asked for")  # which also checks the objective before any slow work
    if options.get("live"):
        return live
    try:
        return task(import_model(env, environment, live.time_limit or TRAINING_LIMIT), None)
    except NoModel as reason:
        return task(None, str(reason))
    except ModelError as error:
        raise ModelError(f"{name}: {error} Check the environment's settings.") from None
