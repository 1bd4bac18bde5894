# A race car drives to a ball
base: _pybullet
env: RacecarBulletEnv-v0
max_length: 10
steps: 1e7
