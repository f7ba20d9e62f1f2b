"""Q-learning as tutorials write it: NumPy and Gymnasium, one step at a time."""

import gymnasium as gym
import numpy as np

ALPHA, GAMMA, EPISODES = 0.1, 0.99, 5000


def train(episodes: int = EPISODES, seed: int = 0) -> tuple[np.ndarray, int]:
    """The Q-table and the steps taken. Epsilon falls from 1 to 0.05 over the first half."""
    env, generator = gym.make("Taxi-v4"), np.random.default_rng(seed)
    env.reset(seed=seed)
    q, steps = np.zeros((env.observation_space.n, env.action_space.n)), 0
    for episode in range(episodes):
        epsilon = max(0.05, 1 - 0.95 * episode / (episodes / 2))
        state, _ = env.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            explore = generator.random() < epsilon
            action = int(generator.integers(q.shape[1]) if explore else np.argmax(q[state]))
            next_state, reward, terminated, truncated, _ = env.step(action)
            target = reward if terminated else reward + GAMMA * np.max(q[next_state])
            q[state, action] += ALPHA * (target - q[state, action])
            state, steps = next_state, steps + 1
    return q, steps
