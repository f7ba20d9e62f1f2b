from bellmark.jit import inline
from bellmark.learning.action_values import ActionValueLearner, Table, best_value
from bellmark.learning.contract import Now, Step


class QLearning(ActionValueLearner):
    """Off-policy TD control: learn toward the best next action.

    Watkins (1989); Sutton and Barto (2018), section 6.5.
    """

    _off_policy = True

    @staticmethod
    @inline
    def _update(table: Table, step: Step, now: Now) -> None:
        q, target = table.q, step.reward
        if not step.terminated:
            target += table.gamma * best_value(table, step.next_state)
        q[step.state, step.action] += now.alpha * (target - q[step.state, step.action])
