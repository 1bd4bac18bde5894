# MuJoCo's Ant (needs the mujoco extra)
base: _original
env: Ant-v5
max_length: 1000
steps: 5e7
