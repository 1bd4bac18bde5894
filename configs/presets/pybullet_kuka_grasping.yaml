# A Kuka arm grasps a block
base: _pybullet
env: KukaBulletEnv-v0
max_length: 1000
steps: 1e7
