# Hopper, tuned for speed
base: _fast_sde
env: HopperBulletEnv-v0
steps: 2.4e6
