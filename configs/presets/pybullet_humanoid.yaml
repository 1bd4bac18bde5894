# Humanoid runs
base: _pybullet
env: HumanoidBulletEnv-v0
max_length: 1000
steps: 3e8
