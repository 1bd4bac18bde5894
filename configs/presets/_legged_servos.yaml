# How a robot learns whose servos report nothing. Its own past stands in for the joints' angles.
base: _legged
steps: 2e6
frame_stack: 3
env_args:
  push_growth: 1.5  # Slow legs cannot catch harder pushes.
