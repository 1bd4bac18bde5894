# What the camera tasks share. With one optimizer, policy and value function share their encoder.
base: _clipped
network: cnn
shared_optimizer: true
value_loss_coef: 0.5
policy_layers: [64]
value_layers: [64]
init_logstd: -0.5
lr_schedule: linear
