# ant_fast as format version 1 had it
base: _fast
env: AntBulletEnv-v0
steps: 1.6e6
train_length: 500
entropy_coef: 0.008
