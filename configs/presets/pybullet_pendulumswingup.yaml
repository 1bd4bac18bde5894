# Swing a pole up and balance it
base: _pybullet
env: InvertedPendulumSwingupBulletEnv-v0
max_length: 1000
steps: 5e7
