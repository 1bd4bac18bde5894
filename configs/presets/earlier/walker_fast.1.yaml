# walker_fast as format version 1 had it
base: _fast_sde
env: Walker2DBulletEnv-v0
steps: 2.6e6
reward_shift: -0.25
