"""Records a legged robot's whole controller as a program."""

from agents.export.json_format import description_of, interface_of
from agents.export.policy_program import policy_program
from agents.export.program import Program, Value
from agents.runs.checkpoints import Checkpoint
from configs import Config
from envs.legged.controller.deployment import Deployment
from envs.legged.controller.pilot import Pilot
from envs.legged.controller.whole import WholeController
from envs.spaces import Spaces


def program_of(config: Config, checkpoint: Checkpoint, spaces: Spaces) -> Program:
    spaces = spaces.scaled_by(config.scale_observ)
    interface = interface_of(spaces, config.policy_inputs)
    return policy_program(description_of(config, checkpoint, spaces, interface), with_estimate=True)


def pilot_of(deployment: Deployment, policy: Program) -> Pilot:
    def network(observation: Value, memory: Value) -> dict[str, Value]:
        return {"next_memory": memory} | policy({"observation": observation, "memory": memory})

    memory = policy.inputs.get("memory")
    return Pilot(deployment, network, memory.size if memory else 0)


def controller_program(whole: WholeController) -> Program:
    """From the inputs and `state` to `targets`, the gains, `status` and `next_state`."""
    inputs = {
        each.name: Value("input", shape=(each.size,), dtype=each.dtype)
        for each in whole.deployment.inputs
    }
    state = Value("input", shape=(whole.state_size,))
    return Program(inputs | {"state": state}, whole.step(inputs, state))
