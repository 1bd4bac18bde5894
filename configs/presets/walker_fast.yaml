# Walker2D, tuned for speed
base: _fast_sde
env: Walker2DBulletEnv-v0
steps: 2.6e6
