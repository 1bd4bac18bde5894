# How a biped learns to follow a joystick. It has to learn to balance first.
base: _legged
steps: 4e6
init_logstd: -1.5
discount: 0.98
