# Walker2D walks
base: _pybullet
env: Walker2DBulletEnv-v0
max_length: 1000
steps: 5e7
