# MuJoCo's Humanoid
env: Humanoid-v5
max_length: 1000
steps: 5e7
