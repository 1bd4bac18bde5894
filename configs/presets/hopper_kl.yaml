# Hopper with the original's KL penalty and cutoff, in the in-graph loop, tuned
base: _fast
env: HopperBulletEnv-v0
objective: kl_penalty
act_in: graph
steps: 1e6
train_length: 500
reward_shift: -0.7
num_agents: 64
rollout_length: 32
policy_layers: [64, 64]
value_layers: [64, 64]
activation: tanh
init_logstd: -0.7
entropy_coef: 0.008
gae_lambda: 0.92
kl_target: 0.02
update_epochs: 6
policy_lr: 7e-4
value_lr: 1e-3
