"""Q-learning in JAX over Taxi's table: `scan` over steps and `vmap` over seeds.

It is given every advantage that we could find: single precision, a table that uses Taxi's being
deterministic, random numbers drawn in blocks outside the step, and no random breaking of ties.
"""

from collections.abc import Callable

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.textbook import ALPHA, GAMMA

BLOCK = 1000


def trainer(seeds: int, steps: int) -> Callable[[], np.ndarray]:
    """A compiled job that gives a Q-table for each seed."""
    env = gym.make("Taxi-v4")
    taxi, limit = env.unwrapped, env.spec.max_episode_steps
    _, successor, pay, ends = np.array([[row[0] for row in taxi.P[state].values()] for state in taxi.P]).transpose(
        2, 0, 1
    )
    successor, pay, ends = jnp.array(successor, jnp.int32), jnp.array(pay, jnp.float32), jnp.array(ends, bool)
    starts = jnp.array(np.flatnonzero(taxi.initial_state_distrib), jnp.int32)

    def step(carry, draws):
        (q, state, length), (explore, random_action, fresh) = carry, draws
        row = q[state]
        action = jnp.where(explore, random_action, jnp.argmax(row))
        next_state, terminated = successor[state, action], ends[state, action]
        target = pay[state, action] + jnp.where(terminated, 0, GAMMA * jnp.max(q[next_state]))
        q = q.at[state, action].add(ALPHA * (target - row[action]))
        over = terminated | (length + 1 >= limit)
        return (q, jnp.where(over, fresh, next_state), jnp.where(over, 0, length + 1)), None

    def one_seed(key):
        def block(carry, index):
            first, second = jax.random.uniform(jax.random.fold_in(key, index), (2, BLOCK))
            epsilon = jnp.maximum(0.05, 1 - 0.95 * index * BLOCK / (steps / 2))
            random_action = jnp.minimum((first / epsilon * pay.shape[1]).astype(jnp.int32), pay.shape[1] - 1)
            return jax.lax.scan(
                step, carry, (first < epsilon, random_action, starts[(second * len(starts)).astype(jnp.int32)])
            )

        return jax.lax.scan(block, (jnp.zeros(pay.shape), starts[0], 0), jnp.arange(steps // BLOCK))[0][0]

    keys = jax.random.split(jax.random.key(0), seeds)
    compiled = jax.jit(jax.vmap(one_seed)).lower(keys).compile()
    return lambda: np.asarray(compiled(keys))
