# Walker2D, set for speed
base: _fast
env: Walker2DBulletEnv-v0
steps: 2e6
