from bellmark.jit import inline
from bellmark.learning.action_values import ActionValueLearner, Table
from bellmark.learning.contract import Now, Step


class Sarsa(ActionValueLearner):
    """On-policy TD control: learn toward the action taken next.

    Rummery and Niranjan (1994); Sutton and Barto (2018), section 6.4.
    """

    _needs_next_action = True

    @staticmethod
    @inline
    def _update(table: Table, step: Step, now: Now) -> None:
        q, target = table.q, step.reward
        if not step.terminated:
            target += table.gamma * q[step.next_state, step.next_action]
        q[step.state, step.action] += now.alpha * (target - q[step.state, step.action])
