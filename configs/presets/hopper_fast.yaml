# Hopper, tuned for speed
base: _fast
env: HopperBulletEnv-v0
steps: 2.4e6
train_length: 500
# With a shorter horizon, plain noise or smaller updates it can settle for one long dive.
discount: 0.99
entropy_coef: 0.002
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
