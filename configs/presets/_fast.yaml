# What the tuned configs share.
base: _clipped
num_agents: 64
rollout_length: 128
policy_layers: [128, 128]
value_layers: [128, 128]
sde_every: 4
init_logstd: -2
gae_lambda: 0.92
clip_ratio: 0.3
minibatch_size: 512
lr_schedule: linear
learning_rate: 4e-4
eval_share: 0.03
