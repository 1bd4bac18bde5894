# MuJoCo's Reacher
env: Reacher-v5
max_length: 1000
steps: 1e7
