# Balance a pole on a cart
base: _pybullet
env: InvertedPendulumBulletEnv-v0
max_length: 200
steps: 5e7
