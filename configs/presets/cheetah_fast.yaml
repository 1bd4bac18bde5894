# HalfCheetah, set for speed
base: _fast
env: HalfCheetahBulletEnv-v0
steps: 2e6
