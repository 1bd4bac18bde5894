# What the configs that train in a learned simulator share.
base: _clipped
simulator: true
normalize_observ: at_update
action_squash: mean
init_logstd: -0.5
minibatch_size: 512
update_epochs: 3
learning_rate: 5e-4
