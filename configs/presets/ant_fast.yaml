# Ant, tuned for speed
base: _fast
env: AntBulletEnv-v0
steps: 1.6e6
train_length: 500
# With a shorter horizon it settles for standing still.
discount: 0.99
gae_lambda: 0.95
# With less noise it stops at a slow gait.
init_logstd: -0.5
entropy_coef: 0.008
