"""Where replies come from, as a project file says it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from jurat.records import digest
from jurat.settings import Function, Settings


class ModelConfig(Settings):
    """A model behind a provider, or a function from a prompt to text."""

    model: str | None = None
    """`provider/name`."""
    python: Function | None = None
    """`module:function`."""
    base_url: str | None = None
    """Another address for the provider's API. A key is then optional."""
    params: dict[str, Any] = {}
    """Sent to the provider as they are."""
    version: str | None = None
    """Lets replies from your own code be cached. Change it when the code changes."""

    @property
    def name(self) -> str:
        """A short name to show."""
        return self.model or (self.python.name if self.python else "")

    @property
    def family(self) -> str | None:
        """The maker's line of models, such as `claude`, where the name tells."""
        return None

    @property
    def cacheable(self) -> bool:
        """Whether a later run may reuse the replies."""
        return self.model is not None or self.version is not None

    @cached_property
    def identity(self) -> dict[str, Any]:
        """All that can change a reply, and no secret and no path. Signatures show it."""
        code = self.python and (self.version or self.python.source_digest)
        return {"name": self.name, "base_url": self.base_url, "params": self.params, "version": code}

    @cached_property
    def signature(self) -> str:
        return digest(self.identity)
