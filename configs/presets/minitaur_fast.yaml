# Minitaur walks, tuned for speed
base: _minitaur_fast
env: MinitaurBulletEnv-v0
steps: 6e5
discount: 0.985
gae_lambda: 0.92
mirror: true
minibatch_size: 512
# The task charges nothing for a fall, and the fastest gaits roll over.
fall_cost: 12
