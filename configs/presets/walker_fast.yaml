# Walker2D, tuned for speed
base: _fast
env: Walker2DBulletEnv-v0
steps: 2e6
# With a shorter horizon and less noise it can settle for rushing and falling.
discount: 0.99
gae_lambda: 0.95
init_logstd: -0.5
entropy_coef: 0.005
