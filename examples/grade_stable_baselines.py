"""Grade a Stable-Baselines3 agent exactly, just as it is. This needs `pip install stable-baselines3`."""

from stable_baselines3 import PPO

import bellmark as bm

agent = PPO("MlpPolicy", "FrozenLake-v1", seed=0, device="cpu").learn(60_000)
task = bm.load("FrozenLake-v1")

print(bm.grade(task, agent))
print()
print(bm.evaluate(task, agent, episodes=1000))
