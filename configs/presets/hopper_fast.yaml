# Hopper, tuned for speed
base: _fast
env: HopperBulletEnv-v0
steps: 2e6
