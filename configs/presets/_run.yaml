# The skill `run`. {times: X} multiplies the value in the robot's config.
steps: 1.5e6
env_args:
  max_command: {times: [3, 1, 1]}
  first_speed: 0.4
  growth: 0.4
  ramp_seconds: 0.9
  settle_seconds: 0.8
  quickening: 0.3
  stiffness: {times: 1.35}  # Softer legs drag their feet.
  substeps: {times: 1.5}
  step_height: {times: 1.35}
  lead_seconds: 0.02
  sweep_lead: 0.17
  action_scale: 0.6
  reward_weights:
    shortfall: -0.4
    slip: -0.1
    bounce: -0.4
    wobble: -0.02
    effort: -0.1
    action_size: -0.02
    action_change: -0.03
