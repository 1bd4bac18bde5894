# HalfCheetah, tuned for speed
base: _fast
env: HalfCheetahBulletEnv-v0
steps: 3e6
# A fall does not end an episode, so long ones would mostly teach it to crawl.
train_length: 250
entropy_coef: 0.002
