# Minitaur walks, tuned for speed
base: _minitaur_fast
env: MinitaurBulletEnv-v0
steps: 5e5
