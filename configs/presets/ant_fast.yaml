# Ant, tuned for speed
base: _fast
env: AntBulletEnv-v0
steps: 1.5e6
# With a shorter horizon it settles for standing still.
discount: 0.99
gae_lambda: 0.95
entropy_coef: 0.002
