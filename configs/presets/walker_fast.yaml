# Walker2D, tuned for speed
base: _fast_mirrored
env: Walker2DBulletEnv-v0
steps: 1.3e6
# Standing earns nearly 1 a step. With all of that bonus, or with less noise, it only shuffles.
reward_shift: -0.55
entropy_coef: 0.009
# With a shorter horizon it falls more often.
discount: 0.993
clip_ratio: 0.25
