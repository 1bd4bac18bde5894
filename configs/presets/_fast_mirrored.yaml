# For the walkers that have a left and a right. Mirror images double an update, so it is shorter.
base: _fast
mirror: true
train_length: 500
gae_lambda: 0.92
minibatch_size: 512
update_epochs: 5
policy_lr: 7e-4
value_lr: 1e-3
