# Humanoid, tuned for speed
base: _fast_mirrored
env: HumanoidBulletEnv-v0
steps: 7.6e6
rollout_length: 128
activation: elu
# Its motors are dear to move, so it starts with less noise than the others.
init_logstd: -1.2
entropy_coef: 0.002
gae_lambda: 0.9
update_epochs: 4
policy_lr: 4e-4
value_lr: 7e-4
