# Explores by gSDE, in larger updates. It suits a robot that plain noise teaches only to stand.
base: _fast
train_length: 500
entropy_coef: 0.008
gae_lambda: 0.92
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
