# Walker2D, tuned for speed
base: _fast
env: Walker2DBulletEnv-v0
steps: 1.2e6
