# The same, with a value head that predicts a distribution over buckets
base: t2t_cartpole
# Returns reach 1 / (1 - discount) = 100, and the buckets span -102 to 102.
normalize_reward: none
value_loss: buckets
value_buckets: 51
value_bucket_width: 4
