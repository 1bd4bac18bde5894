# Minitaur walks, tuned for speed
base: _minitaur_fast
env: MinitaurBulletEnv-v0
steps: 5e5
discount: 0.985
gae_lambda: 0.92
