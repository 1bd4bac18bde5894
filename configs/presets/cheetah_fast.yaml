# HalfCheetah, tuned for speed
base: _fast
env: HalfCheetahBulletEnv-v0
steps: 1.3e6
