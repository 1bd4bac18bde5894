# Ant, tuned for speed
base: _fast
env: AntBulletEnv-v0
steps: 2e6
