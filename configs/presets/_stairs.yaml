# The skill `stairs`. {times: X} multiplies the value in the robot's config.
steps: 2.6e6
learning_rate: 3e-4
discount: 0.98
env_args:
  sees_ground: true
  terrains: [flat, stairs, stairs]
  steered: 0.9
  growth: 0.4
  stair_height: 0.375  # In leg lengths, so 15 cm for the A1.
  stair_depth: 0.75
  step_frequency: {times: 0.75}
  step_height: {times: 1.3}
  stiffness: {times: 1.35}  # Softer legs drag their feet.
  substeps: {times: 1.5}
  lead_seconds: 0.015
  sweep_lead: 0.09
  action_scale: 0.7
  reward_weights:
    alive: 0.5
    velocity: 2.5
    tilt: -0.5
    height: -3
    bounce: -0.3
    wobble: -0.02
    collision: -0.3
