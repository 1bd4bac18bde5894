# MuJoCo's Humanoid (needs the mujoco extra)
base: _original
env: Humanoid-v5
max_length: 1000
steps: 5e7
