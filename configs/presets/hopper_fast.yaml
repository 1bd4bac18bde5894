# Hopper, tuned for speed
base: _fast_sde
env: HopperBulletEnv-v0
steps: 2.4e6
# It finds hopping soon enough, and then falls too often.
reward_shift: 0.25
