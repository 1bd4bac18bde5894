# The A1 learns to follow a joystick in a short run, as `make demo` trains it
base: [a1_walk, _gentle]
steps: 4e5
eval_episodes: 2
