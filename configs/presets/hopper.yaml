# MuJoCo's Hopper (needs the mujoco extra)
base: _original
env: Hopper-v5
max_length: 1000
steps: 2e7
