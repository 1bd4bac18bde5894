# Ant, tuned for speed
base: _fast_mirrored
env: AntBulletEnv-v0
steps: 1.5e6
# Standing earns nearly 1 a step, and this makes it less of a temptation.
reward_shift: -0.5
discount: 0.98
entropy_coef: 0.006
