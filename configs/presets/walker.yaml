# MuJoCo's Walker2d
env: Walker2d-v5
max_length: 1000
steps: 1e7
