# MuJoCo's Hopper
env: Hopper-v5
max_length: 1000
steps: 2e7
