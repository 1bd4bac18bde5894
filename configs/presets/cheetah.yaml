# MuJoCo's HalfCheetah (needs the mujoco extra)
base: _original
env: HalfCheetah-v5
max_length: 1000
steps: 1e7
