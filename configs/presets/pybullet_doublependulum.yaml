# Balance a two-link pole on a cart
base: _pybullet
env: InvertedDoublePendulumBulletEnv-v0
max_length: 1000
steps: 5e7
