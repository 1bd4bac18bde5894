# Hopper, tuned for speed
base: _fast
env: HopperBulletEnv-v0
steps: 2.4e6
train_length: 500
entropy_coef: 0.002
gae_lambda: 0.92
# With plain noise or smaller updates it settles for standing still, or for one long dive.
sde_every: 4
init_logstd: -2
action_squash: none
num_agents: 64
rollout_length: 128
minibatch_size: 512
update_epochs: 10
clip_ratio: 0.3
policy_lr: 4e-4
value_lr: 1e-3
