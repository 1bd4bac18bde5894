# How a biped learns to follow a joystick. It has to learn to balance first.
base: _legged
steps: 5e6
frame_stack: 3  # One frame's noise hides the trunk's velocity.
learning_rate: 3.5e-4
init_logstd: -1.5
discount: 0.98
