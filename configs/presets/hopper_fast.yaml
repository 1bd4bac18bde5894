# Hopper, tuned for speed
base: _fast
env: HopperBulletEnv-v0
steps: 2.4e6
# With plain noise or smaller updates it settles for standing still, or for one long dive.
sde_every: 4
init_logstd: -2
action_squash: none
num_agents: 64
rollout_length: 128
minibatch_size: 512
update_epochs: 10
discount: 0.99
clip_ratio: 0.3
learning_rate: 4e-4
