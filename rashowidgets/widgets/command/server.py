"""Voila as the command runs it: with a page of its own, and without leftover kernels."""

import asyncio
from pathlib import Path
from typing import Any

from jupyter_server.base.handlers import APIHandler
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from tornado.web import authenticated
from traitlets import Bool
from traitlets.config import Config
from voila.app import Voila

_ORPHAN_SECONDS = 600  # after which the kernel of a page that ended without a word is shut down


class SharedKernel(AsyncMappingKernelManager):
    """Gives every page the same kernel, so that a reload finds its app as it was left."""

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self._starting = asyncio.Lock()

    async def start_kernel(self, **options: Any) -> str:  # type: ignore[override]
        async with self._starting:
            return next(iter(self.list_kernel_ids()), None) or await super().start_kernel(**options)


class KeepKernel(APIHandler):
    """Answers a page that asks for its kernel's end as it unloads."""

    @authenticated
    def post(self) -> None:
        self.set_status(204)


class CommandServer(Voila):
    """With ``shared``, one kernel serves all pages. Otherwise a kernel ends with its page."""

    shared = Bool(False, config=True)

    def initialize(self, argv: list[str] | None = None) -> None:
        super().initialize(argv)
        self.template_paths.insert(0, str(Path(__file__).parent))
        # A page can shut its kernel down only if it was given this cookie, which Voila never sets.
        self.voila_configuration.prelaunch_hook = lambda request, **_: request.xsrf_token and None
        kernels: dict[str, Any] = {"buffer_offline_messages": False}
        if self.shared:
            self.voila_configuration.multi_kernel_manager_class = SharedKernel
        else:
            kernels |= {"cull_idle_timeout": _ORPHAN_SECONDS, "cull_interval": 60}
        # A restarted kernel would hold no app. Once it is gone, the page says to reload.
        restarts = {"restart_limit": 0}
        self.update_config(Config(MappingKernelManager=kernels, KernelRestarter=restarts))

    def init_handlers(self) -> list[Any]:
        own = [(r"/voila/api/shutdown/.*", KeepKernel)] if self.shared else []
        return own + super().init_handlers()


if __name__ == "__main__":
    CommandServer.launch_instance()
