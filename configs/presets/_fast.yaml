# What the tuned configs share: small, frequent updates, and plain noise around a bounded mean.
base: _clipped
num_agents: 32
rollout_length: 64
policy_layers: [128, 128]
value_layers: [128, 128]
action_squash: mean
# With less noise or a shorter horizon, some seeds settle for standing still, or rush and fall.
init_logstd: -0.5
discount: 0.99
gae_lambda: 0.95
minibatch_size: 256
update_epochs: 8
lr_schedule: linear
learning_rate: 5e-4
eval_share: 0.03
