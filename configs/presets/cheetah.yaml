# MuJoCo's HalfCheetah
env: HalfCheetah-v5
max_length: 1000
steps: 1e7
