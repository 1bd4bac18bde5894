# Walker2D, tuned for speed
base: _fast_sde
env: Walker2DBulletEnv-v0
steps: 2.6e6
# Standing earns nearly 1 a step, and without this some seeds keep to it. At -0.6 it dives.
reward_shift: -0.25
