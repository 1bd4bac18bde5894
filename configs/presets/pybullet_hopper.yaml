# Hopper hops
base: _pybullet
env: HopperBulletEnv-v0
max_length: 1000
steps: 2e7
