"""What all commands share: flags, plain messages and exit codes."""

import contextlib
import datetime
import io
import logging as python_logging
import os
import re
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator

from absl import flags, logging
from tqdm import tqdm

from agents.cli import terminal
from configs import ConfigError
from configs.errors import CURLY_QUOTES, misspelt, nearest
from configs.skills import SKILLS

_BAD_USAGE = 2
_UNKNOWN_HOME = "Could not determine home directory."  # From any `Path.expanduser`.


class UsageError(Exception):
    """The flags make no sense together."""


def run(doc: str | None, values: flags.FlagValues, body: Callable[[list[str]], int | None]) -> None:
    """Parses the command line, calls `body` with the arguments that are not flags, and exits."""
    if {"-h", "--help", "-help"} & set(sys.argv[1:]):
        print(f"{doc}\n{_describe(values)}")
        return
    _set_up_messages()
    try:
        _refuse_typesetting(sys.argv[1:])
        status = body(values(sys.argv)[1:])
    except flags.UnrecognizedFlagError as error:
        hint = _meant_by(error.flagname, values)
        status = _fail(f"Unknown flag --{error.flagname}.{hint}", _BAD_USAGE)
    except (flags.Error, UsageError, ConfigError) as error:
        status = _fail(error, _BAD_USAGE)
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    except SystemExit as error:  # From a user's code, which must not pass for success.
        from envs.compat.user_code import describe

        status = _fail(f"The environment or network ended the command: {describe(error)}", 1)
    except OSError as error:  # Such as a name that is too long, or output to a full disk.
        place = f": {error.filename}" if error.filename else ""
        status = _fail(f"{error.strerror or error}{place}.", 1)
    except Exception as error:
        # Imported late, since loading the environments would slow down --help.
        from agents.runs.errors import RunError
        from envs.errors import EnvCrashError, EnvError

        if isinstance(error, RunError | EnvError | EnvCrashError):
            status = _fail(error, 1)
        elif str(error) == _UNKNOWN_HOME:
            status = _fail("A path starts with ~NAME, and there is no such user. Write ~/NAME.", 1)
        else:
            raise
    sys.exit(status)


def define_override_flags(values: flags.FlagValues) -> None:
    """The flags of commands that adjust a config; `overrides` reads them."""
    flags.DEFINE_multi_string(
        "set", [], "key=value: changes a setting, as in env_args.motor_kd=0.02. Repeatable.", values
    )
    flags.DEFINE_string(
        "env", None, "The environment: an id, FILE.py:CLASS or module:CLASS.", values
    )


def define_skill_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "skill", None, [*SKILLS], "What a legged robot learns in place of a trot.", values
    )


def define_physics_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "physics", None, ["pybullet", "mujoco"], "The simulator of a legged robot.", values
    )


def physics_override(values: flags.FlagValues) -> list[str]:
    return [f"env_args.physics={values.physics}"] if values.physics else []


def define_trust_flag(values: flags.FlagValues) -> None:
    flags.DEFINE_bool(
        "trust_config", False, "Runs the code that a run folder's config names.", values
    )


def overrides(values: flags.FlagValues, arguments: list[str]) -> list[str]:
    """The `key=value` overrides. Several may follow one --set."""
    for argument in arguments:
        if not (values.set and "=" in argument):
            raise UsageError(f"Unexpected argument '{argument}'. See --help.")
    # In the order typed, so that the last one wins.
    typed = [argument.removeprefix("--set=") for argument in sys.argv]
    given = sorted([*values.set, *arguments], key=lambda text: _last_index(typed, text))
    return ([f"env={values.env}"] if values.env else []) + given


def folder_prefix(timestamp: str | None) -> str:
    """What `--timestamp` says, or else the time now."""
    if not timestamp:
        return datetime.datetime.now().strftime("%Y%m%dT%H%M%S")
    if os.sep in timestamp:
        raise UsageError(f"--timestamp starts a folder's name, so it cannot hold '{os.sep}'.")
    if timestamp.encode(errors="replace").decode() != timestamp:
        raise UsageError(
            f"--timestamp is not UTF-8 text ({os.fsencode(timestamp)!r}), and TensorBoard could "
            "not show a run of that name."
        )
    return timestamp


def require_display() -> None:
    from envs.machine import display_answers

    if not has_display():
        raise UsageError("--gui needs a display, and DISPLAY is not set.")
    if not display_answers():
        raise UsageError(
            f"--gui needs a display, and DISPLAY={os.environ['DISPLAY']} does not answer or "
            "refuses us. Without --gui, the episodes are filmed."
        )


@contextlib.contextmanager
def stop_on_signals(
    stop: threading.Event, may_interrupt: Callable[[], bool] = lambda: False
) -> Iterator[list[int]]:
    """Turns Ctrl-C, SIGTERM and SIGHUP into setting `stop`. Yields the signals received.

    While `may_interrupt()`, there is nothing to save, and a signal ends the block at once.
    """
    received: list[int] = []
    interrupted = False

    def handle(number: int, _: object) -> None:
        nonlocal interrupted
        received.append(number)
        if number == signal.SIGHUP:
            terminal.outlive(pipes_too=True)
        if len(received) == 1:
            stop.set()
            if interrupted := may_interrupt():
                raise KeyboardInterrupt

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup, the run goes on.
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield received
    except BaseException:
        if not interrupted:  # If it was, a library may have wrapped that in an error of its own.
            raise
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def _refuse_typesetting(arguments: list[str]) -> None:
    """A command that was copied from a document may have characters that only look right."""
    for argument in arguments:
        if re.match(r"-?[\u2010-\u2015\u2212]-?[a-z]", argument):
            problem = "starts with a typographic dash. Type two hyphens"
        elif re.search(r"[^\S \t\n]--\w|^--\w+[^\S \t\n]", argument):
            problem = "holds a no-break space, at which the shell does not split. Type a space"
        elif (
            quoted := re.match(rf"(?:--\w+=|env=|network=)*([{CURLY_QUOTES}].*)", argument)
        ) and not (os.path.lexists(quoted[1])):
            problem = "has curly quotes, which the shell takes for letters. Type straight ones"
        else:
            continue
        raise UsageError(f"{argument!r} {problem}.")


def _meant_by(flag: str, values: flags.FlagValues) -> str:
    """A hint at the setting or the flag that an unknown flag stands for."""
    from configs.schema import SHORTHANDS, Config

    settings = [*Config.model_fields, *SHORTHANDS] if "set" in values else []
    name, dot, inner = flag.replace("-", "_").partition(".")
    other_flag = nearest(f"--{flag}", [f"--{each}" for each in values])
    setting = name if name in settings else not other_flag and misspelt(name, settings)
    if not setting:
        return other_flag
    typed = re.search(rf"\0--?{re.escape(flag)}(?:=|\0(?!--))([^\0]*)", "\0".join(sys.argv))
    is_switch = setting in Config.model_fields and Config.model_fields[setting].annotation is bool
    value = typed[1] if typed else "true" if is_switch else "VALUE"
    return f" For that setting, write --set {shlex.quote(f'{setting}{dot}{inner}={value}')}"


def _last_index(items: list[str], item: str) -> int:
    return max((index for index, each in enumerate(items) if each == item), default=0)


def _describe(values: flags.FlagValues) -> str:
    lines = []
    for name in values:
        flag = values[name]
        shown = f"--[no]{name}" if flag.boolean else f"--{name}"
        text = flag.help.partition(";\n")[0]
        if flag.default not in (None, False, []):
            text += f" Default: {str(flag.default_as_str).strip(chr(39))}."
        lines.append(flags.text_wrap(text, 100, " " * 22, f"  {shown:<19} "))
    return "\n".join(lines)


def _fail(message: object, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status


class _AboveProgressBar(python_logging.Handler):
    def emit(self, record: python_logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= python_logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), sys.stderr)


def _set_up_messages() -> None:
    """Shows our messages, and hides the libraries' start-up notices, in the workers too."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
    if not has_display():
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    if not sys.warnoptions:
        os.environ["PYTHONWARNINGS"] = "ignore"
        warnings.simplefilter("ignore")
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")  # A path need not be UTF-8.
    terminal.outlive()
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which outlives a killed process.
    python_logging.root.addHandler(python_logging.NullHandler())
    python_logging.getLogger("tensorflow").disabled = True
    logging.get_absl_logger().addHandler(_AboveProgressBar())
    logging.get_absl_logger().setLevel(python_logging.INFO)
