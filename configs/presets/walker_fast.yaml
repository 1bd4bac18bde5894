# Walker2D, tuned for speed
base: _fast
env: Walker2DBulletEnv-v0
steps: 2e6
entropy_coef: 0.005
