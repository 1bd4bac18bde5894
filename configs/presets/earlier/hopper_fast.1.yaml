# hopper_fast as format version 1 had it
base: _fast_sde
env: HopperBulletEnv-v0
steps: 2.4e6
reward_shift: 0.25
