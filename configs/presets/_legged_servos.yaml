# How a robot learns whose servos report nothing. Its own past stands in for the joints' angles.
base: _legged
steps: 1.2e6
frame_stack: 3
