# HalfCheetah runs
base: _pybullet
env: HalfCheetahBulletEnv-v0
max_length: 1000
steps: 1e8
