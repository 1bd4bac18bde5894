# MuJoCo's Ant
env: Ant-v5
max_length: 1000
steps: 5e7
