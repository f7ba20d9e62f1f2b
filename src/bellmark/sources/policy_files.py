"""Policies as `.csv`, `.json` and `.npy` files. docs/formats.md describes them."""

import io
import json
import tokenize
from pathlib import Path
from typing import Any

import numpy as np

from bellmark.core.accept import as_choices
from bellmark.core.arrays import Ints, owners
from bellmark.core.labels import Labels
from bellmark.core.policy import Choices, Policy
from bellmark.core.task import MAX_TIME_LIMIT, Task
from bellmark.errors import BellmarkError, brief, suggest
from bellmark.sources.files import plain_os_errors, read_text
from bellmark.sources.sheets import Sheet, read_sheet, sheet_text, text_rows

_REQUIRED = ("state", "action")
_OPTIONAL = ("probability", "time_left")
_ROUNDED_SUM = 1e-3  # three times 0.3333, as people type it


def policy_format(path: Path) -> str:
    kind = path.suffix.lower()
    if kind not in (".csv", ".tsv", ".json", ".npy"):
        raise BellmarkError(f"{path}: a policy file ends in .csv, .json or .npy.")
    return kind


def read_policy(task: Task, path: Path, encoding: str = "utf-8") -> Policy:
    kind = policy_format(path)
    if kind == ".npy":
        given: Any = _read_array(path)
    else:
        text = read_text(path, encoding)
        sheet = (
            _json_sheet(path, text)
            if kind == ".json"
            else read_sheet(path, text_rows(path, text, _REQUIRED), _REQUIRED, _OPTIONAL)
        )
        given = Policy(_from_sheet(sheet, task), task._states, task._actions)
    try:
        return Policy(as_choices(given, task), task._states, task._actions)
    except BellmarkError as error:
        raise BellmarkError(f"{path}: {error}") from None


def _read_array(path: Path) -> Any:
    """Mapped rather than read, so that a wrong shape is refused before any of it is loaded."""
    try:
        with plain_os_errors(f"read {path}", "Check the path."):
            return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError, OverflowError, SyntaxError, tokenize.TokenError):
        raise BellmarkError(
            f"{path} is not a whole .npy file of plain numbers. One that needs pickle is refused, since loading it "
            "could run code. Save a numeric array with numpy.save, or use .csv."
        ) from None


def _json_sheet(path: Path, text: str) -> Sheet:
    try:
        records = json.loads(text)
    except json.JSONDecodeError as error:
        raise BellmarkError(f"{path} line {error.lineno}: this is not JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise BellmarkError(f"{path}: this JSON is nested too deeply, or holds too long a number.") from None
    if not isinstance(records, list) or not records or not all(isinstance(record, dict) for record in records):
        raise BellmarkError(f'{path}: a policy is a list of records such as {{"state": 0, "action": 1}}.')
    sheet = Sheet(path, {name: [] for name in _REQUIRED + _OPTIONAL}, range(1, len(records) + 1), "record")
    for row, record in enumerate(records):
        values = {key.lower(): value for key, value in record.items()}
        for key in values.keys() - sheet.columns.keys():
            if "Did you mean" in (hint := suggest(key, sheet.columns.keys() - values.keys())):
                raise sheet.error(row, f"there is no key {brief(key)}.{hint}")
        for name, cells in sheet.columns.items():
            value = values.get(name)
            cell = (
                str(value).replace("[", "(").replace("]", ")")
                if isinstance(value, list)
                else ""
                if value is None
                else str(value)
            )
            cells.append(f"'{cell}" if cell.startswith("'") and cell.lstrip("'")[:1] in tuple("=+-@\t\r") else cell)
    return sheet


def _numbered(sheet: Sheet, column: str, labels: Labels) -> Ints:
    names = sheet.names(column)
    numbers = {}
    for name in dict.fromkeys(names):
        try:
            whole = name.removesuffix(".0") if labels.names is None else name  # as a float column is saved
            numbers[name] = labels.number(whole)
        except BellmarkError as error:
            raise sheet.error(names.index(name), error) from None
    return np.array([numbers[name] for name in names])


def _from_sheet(sheet: Sheet, task: Task) -> Choices:
    state, action = _numbered(sheet, "state", task._states), _numbered(sheet, "action", task._actions)
    weight, since = sheet.numbers("probability", blank=1), sheet.numbers("time_left", blank=1)
    for row in np.flatnonzero(~((weight >= 0) & (weight <= 1)))[:1]:
        raise sheet.error(row, f"the probability is {weight[row]:g}. It must be from 0 to 1.")
    for row in np.flatnonzero(~((since >= 1) & (since <= MAX_TIME_LIMIT) & (since == np.floor(since))))[:1]:
        raise sheet.error(
            row, f"time_left is {since[row]:g}. It must be a whole number, and is 1 on an episode's last step."
        )
    moment, first, group = np.unique(
        state.astype(np.int64) << 32 | since.astype(np.int64), return_index=True, return_inverse=True
    )
    totals = np.bincount(group, weight)
    for index in np.flatnonzero(np.abs(totals - 1) > _ROUNDED_SUM)[:1]:
        raise sheet.error(
            np.flatnonzero(group == index)[-1],
            f"the probabilities in state {task._states.text(state[first[index]])} sum to {totals[index]:.10g}, not 1. "
            "List each state once, or give its actions probabilities that add up.",
        )
    # A state's earliest distribution also covers every shorter time.
    earliest = np.diff(moment >> 32, prepend=-1) > 0
    since = np.where(earliest[group], 1, since)
    # Repeated rows add up.
    entries, row, entry = np.unique(group * len(task._actions) + action, return_index=True, return_inverse=True)
    merged = np.bincount(entry, weight) / totals[entries // len(task._actions)]
    row = row[merged > 0]
    return Choices.from_entries(
        len(task._states), state[row], since[row].astype(np.int64), action[row], merged[merged > 0]
    )


def policy_bytes(policy: Policy, kind: str) -> bytes:
    """For `.npy`, the actions with the whole limit left. The other kinds hold all of the policy."""
    if kind == ".npy":
        buffer = io.BytesIO()
        np.save(buffer, policy.actions)
        return buffer.getvalue()
    choices = policy._choices
    columns: dict[str, list[Any]] = {
        "state": [policy._states.name(state) for state in owners(choices.offsets).tolist()],
        "action": [policy._actions.name(action) for action in choices.action.tolist()],
    }
    if (choices.weight != 1).any():
        columns["probability"] = choices.weight.tolist()
    if not choices.is_stationary:
        columns["time_left"] = choices.since.tolist()
    rows = zip(*columns.values(), strict=True)
    if kind == ".json":
        records = (json.dumps(dict(zip(columns, row, strict=True)), default=str) for row in rows)
        return ("[\n" + ",\n".join(records) + "\n]\n").encode()
    return sheet_text(list(columns), rows, "\t" if kind == ".tsv" else ",").encode()
