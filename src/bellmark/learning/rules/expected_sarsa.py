from bellmark.jit import inline
from bellmark.learning.action_values import ActionValueLearner, Table, best_value, mean_value
from bellmark.learning.contract import Now, Step


class ExpectedSarsa(ActionValueLearner):
    """TD control: learn toward the mean over the next action.

    Van Seijen et al. (2009); Sutton and Barto (2018), section 6.6.
    """

    _off_policy = True

    @staticmethod
    @inline
    def _update(table: Table, step: Step, now: Now) -> None:
        q, target = table.q, step.reward
        if not step.terminated:
            # Tied actions share the greedy part, and are all worth the best value.
            greedy, exploring = best_value(table, step.next_state), mean_value(table, step.next_state)
            target += table.gamma * ((1 - now.epsilon) * greedy + now.epsilon * exploring)
        q[step.state, step.action] += now.alpha * (target - q[step.state, step.action])
