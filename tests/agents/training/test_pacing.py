from agents.training.pacing import next_run
from configs import Config


def test_runs_stop_at_evaluations_and_log_regularly_and_at_the_end():
    config = Config(env="none", steps=102_000, num_agents=10, eval_every=33_330)
    step, logs, ends = 0, [0], []
    while step < config.steps:
        steps, log = next_run(config, step, logs[-1])
        step += steps * config.num_agents
        ends.append(step)
        logs += [step] * log
    assert logs == [*range(0, 100_001, 5000), 102_000]
    assert {33_330, 66_660, 99_990} <= set(ends)
