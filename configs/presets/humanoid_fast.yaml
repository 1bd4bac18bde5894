# Humanoid, tuned for speed
base: _fast_mirrored
env: HumanoidBulletEnv-v0
steps: 6e6
num_agents: 32
rollout_length: 256
policy_layers: [256, 128]
value_layers: [256, 128]
activation: elu
# Its motors are dear to move, so it starts with less noise than the others.
init_logstd: -1
entropy_coef: 0.003
gae_lambda: 0.9
update_epochs: 4
policy_lr: 3e-4
value_lr: 7e-4
