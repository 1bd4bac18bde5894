# Unitree's Laikago follows a joystick.
# As written by: minitaur-robot pybullet_data/laikago/laikago_toes_limits.urdf
base: _legged
env_args:
  physics: mujoco
  urdf: pybullet_data/laikago/laikago_toes_limits.urdf
  forward: [0, 0, 1]
  up: [0, 1, 0]
  joints:
    front_left: [FL_hip_motor_2_chassis_joint, FL_upper_leg_2_hip_motor_joint, FL_lower_leg_2_upper_leg_joint]
    front_right: [FR_hip_motor_2_chassis_joint, FR_upper_leg_2_hip_motor_joint, FR_lower_leg_2_upper_leg_joint]
    hind_left: [RL_hip_motor_2_chassis_joint, RL_upper_leg_2_hip_motor_joint, RL_lower_leg_2_upper_leg_joint]
    hind_right: [RR_hip_motor_2_chassis_joint, RR_upper_leg_2_hip_motor_joint, RR_lower_leg_2_upper_leg_joint]
  pose:
    front_left: [0.119, 0.009, -0.965]
    front_right: [0.119, 0.01, -0.967]
    hind_left: [0.119, 0.278, -0.961]
    hind_right: [0.119, 0.279, -0.962]
  stiffness: [63, 63, 63]
  damping: [1.5, 1.5, 1.5]
  torque_limit: [100, 100, 100]
  speed_limit: [19, 19, 19]
  rotor_inertia: [0.024, 0.024, 0.024]
  joint_friction: [0.38, 0.38, 0.38]
  joint_damping: [0.23, 0.23, 0.23]
  substeps: 2
  leg_length: 0.503
  step_height: 0.0855
  step_frequency: 2.76
  load_shift: 1.1
  max_command: [1.1, 0.56, 0.89]
  push_speed: 0.561
  payload: [0, 6.4]
