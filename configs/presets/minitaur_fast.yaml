# Minitaur walks, set for speed
base: _fast
env: MinitaurBulletEnv-v0
steps: 3e6
num_agents: 16
rollout_length: 256
