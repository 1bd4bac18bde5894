# Ant walks
base: _pybullet
env: AntBulletEnv-v0
max_length: 1000
steps: 5e7
