"""Replies from a command, run once for each case and never through a shell."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import os
import re
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from time import perf_counter
from typing import IO, Annotated, Any

from pydantic import AfterValidator, BeforeValidator, PlainSerializer

from jurat.errors import CallFailed, InputError, UserCodeFailed
from jurat.models.config import ModelConfig
from jurat.models.limits.limiter import Limiter
from jurat.models.request import MOST_REPLY_BYTES, TOO_LARGE, Request
from jurat.models.secrets import Scrubber, is_secret
from jurat.models.systems.replies import own_reply
from jurat.records import Reply
from jurat.templates import checked_template, render

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.S)
_SHELL_OPERATORS = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
_INTERPRETER = re.compile(
    r"(?:(?:ba|z|da|k|fi)?sh|python[\d.]*|node|perl|ruby|pwsh|powershell|cmd)(?:\.exe)?"
)
_RUNS_CODE_FLAG = re.compile(r"-[a-z]?[a-z]?[ce]|--eval|-command|/c", re.I)
_SHOWN_ERROR_BYTES = 1000


def _split(command: Any) -> Any:
    """Split one line as a shell would, but keep each template tag whole."""
    if not isinstance(command, str):
        return command
    tags = iter(_TAG.findall(command))
    words = shlex.split(_TAG.sub("\0", command))
    if operators := _SHELL_OPERATORS.intersection(words):
        raise ValueError(f"a command runs with no shell, so put `{min(operators)}` in a script and name that")
    return [re.sub("\0", lambda _: next(tags), word) for word in words]


def _checked_command(command: tuple[str, ...]) -> tuple[str, ...]:
    """Refuse a command in which a case could choose the program, or be run as code."""
    if not command or _TAG.search(command[0]):
        raise ValueError("a command starts with the name of a program")
    for i, argument in enumerate(command):
        if not _TAG.search(argument):
            continue
        checked_template(argument)
        interpreted = any(_INTERPRETER.fullmatch(Path(word).name) for word in command[: max(i - 2, 0) + 1])
        if interpreted and _RUNS_CODE_FLAG.fullmatch(command[i - 1]) and not _names_script(command[: i - 1]):
            raise ValueError(
                f"a case's text after {command[i - 1]} would run as code. "
                "Read it from standard input, or pass it as an argument of its own"
            )
    return command


def _names_script(words: Sequence[str]) -> bool:
    """Whether the interpreter was already given its program, whose own options follow."""
    return bool(re.search(r"\.(sh|py|[cm]?js|pl|rb|ps1)$", words[-1])) or "-m" in words


Command = Annotated[
    tuple[str, ...],
    BeforeValidator(_split, json_schema_input_type=str | list[str]),
    AfterValidator(_checked_command),
    PlainSerializer(lambda command: Path(command[0]).name, when_used="json"),
]


def arguments(command: Sequence[str], variables: Mapping[str, Any]) -> list[str]:
    """The command for one case. Each argument stays one argument, whatever the case holds."""
    return [render(argument, variables) if _TAG.search(argument) else argument for argument in command]


def check_program(command: Sequence[str], root: Path) -> None:
    program = command[0]
    if not shutil.which(program if Path(program).name == program else root / program):
        raise InputError(
            f"The command {program!r} cannot be run. Name a program on PATH, or an executable file by its "
            "path from the project's folder, such as ./bot.sh."
        )


class CommandModel:
    """Writes the case's input to standard input, and takes standard output as the reply."""

    def __init__(self, config: ModelConfig, command: Sequence[str], limiter: Limiter) -> None:
        self._config = config
        self._command = command
        self._limiter = limiter
        words = [part for argument in command for part in argument.split("=", 1)]
        self._scrubber = Scrubber(value for name, value in pairwise(words) if is_secret(name))

    async def __call__(self, request: Request) -> Reply:
        variables = request.variables()
        given = str(variables["input"]).encode(errors="replace")
        async with self._limiter.slots:
            await self._limiter.admit(len(given))
            # Files, unlike pipes, cannot fill up and block a program that reads late or never.
            with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stderr:
                stdin.write(given)
                stdin.seek(0)
                started = perf_counter()
                output, code = await self._run(arguments(self._command, variables), stdin, stderr)
                latency = (perf_counter() - started) * 1000
                if code:
                    raise UserCodeFailed(f"{self._config.name} exited with code {code}: {self._tail(stderr)}")
        text = output.decode(errors="replace").removesuffix("\n").removesuffix("\r")
        return own_reply(text, self._config, request.case, self._scrubber, latency)

    async def _run(self, command: list[str], stdin: IO[bytes], stderr: IO[bytes]) -> tuple[bytes, int]:
        config = self._config
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=stdin,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                cwd=config.root,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOENT, errno.EACCES, errno.ENOEXEC):
                raise InputError(f"The command {config.name} cannot be run: {error.strerror}.") from None
            raise CallFailed(f"{config.name} could not be started for this case: {error}") from None
        assert process.stdout
        try:
            async with asyncio.timeout(config.timeout):
                try:
                    await process.stdout.readexactly(MOST_REPLY_BYTES + 1)
                except asyncio.IncompleteReadError as ended:
                    return ended.partial, await process.wait()
                raise UserCodeFailed(f"The output of {config.name} {TOO_LARGE}")
        except BaseException as error:
            await _kill(process)
            if isinstance(error, TimeoutError):
                raise UserCodeFailed(f"{config.name} did not finish within {config.timeout:g} s") from None
            raise

    def _tail(self, stderr: IO[bytes]) -> str:
        # Scrub a longer piece than is shown, so that no cut leaves half of a secret behind.
        stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - 8 * _SHOWN_ERROR_BYTES))
        said = self._scrubber.message(stderr.read().decode(errors="replace")).strip()
        return said[-_SHOWN_ERROR_BYTES:] or "it printed no error"


async def _kill(process: asyncio.subprocess.Process) -> None:
    """End the program and all that it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(process.communicate(), 1)
