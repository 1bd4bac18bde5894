# Hopper, tuned for speed
base: hopper_demo
steps: 1.5e6
# More noise than the demo's, so that it goes on looking for a faster gait.
entropy_coef: 0.009
